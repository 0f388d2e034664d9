//! The host name that ends a "++" scheme (Tag Data Standard 2.3, section 14.5.16).
//!
//! Among its codes of seven bits, some stand for a common start or end of a name. Codes 0 to 3 say
//! that the next is a place in a table of domains.

use super::bits::{Reader, Writer};
use super::characters::Set;
use super::error::{FieldError, Problem, require};
use super::plus::Packing;

/// The length has six bits.
const MOST_CODES: usize = 63;

const SHORTHANDS: [(u8, &str); 13] = [
    (0x1E, "qr."),
    (0x1F, "www."),
    (0x20, "id."),
    (0x5B, ".com"),
    (0x5C, ".org"),
    (0x5D, ".net"),
    (0x5E, ".int"),
    (0x60, ".edu"),
    (0x7B, ".gov"),
    (0x7C, ".mil"),
    (0x7D, ".biz"),
    (0x7E, ".eco"),
    (0x7F, ".med"),
];

const DOMAINS: [&str; 4] = [
    "ac ad ae af ag ai al am ao aq ar as at au aw ax az ba bb bd be bf bg bh bi bj bm bn bo bq \
     br bs bt bw by bz ca cc cd cf cg ch ci ck cl cm cn co cr cu cv cw cx cy cz de dj dk dm do \
     dz ec ee eg eh er es et eu fi fj fk fm fo fr ga gd ge gf gg gh gi gl gm gn gp gq gr gs gt \
     gu gw gy hk hm hn hr ht hu id ie il im in io iq ir is it je jm jo jp ke kg kh ki km kn kp \
     kr kw ky kz la lb lc li",
    "lk lr ls lt lu lv ly ma mc md me mg mh mk ml mm mn mo mp mq mr ms mt mu mv mw mx my mz na \
     nc ne nf ng ni nl no np nr nu nz om pa pe pf pg ph pk pl pm pn pr ps pt pw py qa re ro rs \
     ru rw sa sb sc sd se sg sh si sk sl sm sn sr ss st su sv sx sy sz tc td tf tg th tj tk tl \
     tm tn to tr tt tv tw tz ua ug us uy uz va vc ve vg vi vn vu wf ws ye yt za zm zw",
    "com.au net.au org.au co.at com.bd co.bd com.br net.br co.nz com.ng com.pk co.in com.in \
     co.il co.jp co.za co.kr com.es com.lk co.th co.tt com.tt com.tr biz.tr com.ua co.uk co.zm \
     com.zm com.cn org.cn net.cn gov.cn",
    "tech",
];

pub(super) fn read(bits: &mut Reader) -> Result<Vec<u8>, Problem> {
    let (is_seven_bit, mut left) = (bits.read(1)? == 1, bits.read(6)? as usize);
    let mut host = Vec::new();
    require(left > 0, Problem::Length)?;
    if !is_seven_bit {
        Packing::Code40.read(Set::Gs1, left, bits, &mut host)?;
        // That wrote it for a link's path, where the colon before a port is escaped.
        return Ok(super::characters::ascii(&host).replace("%3A", ":").into());
    }
    while left > 0 {
        let code = bits.read(7)? as u8;
        left -= 1;
        if let Some(table) = DOMAINS.get(usize::from(code)) {
            left = left.checked_sub(1).ok_or(Problem::Length)?;
            let domain = table.split(' ').nth(bits.read(7)? as usize).ok_or(Problem::Character)?;
            host.push(b'.');
            host.extend(domain.bytes());
        } else if let Some((_, text)) = SHORTHANDS.iter().find(|(known, _)| *known == code) {
            host.extend(text.bytes());
        } else {
            require(is_allowed(code), Problem::Character)?;
            host.push(code);
        }
    }
    Ok(host)
}

/// Spells countries' domains out, since no published example confirms their codes.
pub(super) fn write(host: &str, bits: &mut Writer) -> Result<(), FieldError> {
    let (mut rest, mut codes) = (host, Vec::new());
    while let Some(first) = rest.chars().next() {
        let shorthand = SHORTHANDS.iter().find(|(_, text)| rest.starts_with(text));
        if !first.is_ascii() || !is_allowed(first as u8) {
            return Err(FieldError::Character("host name", first));
        }
        let (code, len) = shorthand.map_or((first as u8, 1), |(code, text)| (*code, text.len()));
        codes.push(code);
        rest = &rest[len..];
    }
    let most = MOST_CODES.min(bits.room().saturating_sub(7) / 7);
    if !(1..=most).contains(&codes.len()) {
        return Err(FieldError::Length("host name", 1, most, codes.len()));
    }
    bits.write(1_u8, 1);
    bits.write(codes.len() as u8, 6);
    codes.into_iter().for_each(|code| bits.write(code, 7));
    Ok(())
}

fn is_allowed(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-.:".contains(&byte)
}
