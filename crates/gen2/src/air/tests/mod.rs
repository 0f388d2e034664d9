//! Air frames against frames that others published, and against themselves.

mod decoder;

use decoder::FrameError;
use proptest::collection::vec;
use proptest::prelude::*;
use tagvouch_testkit::{corpus_rows, seeded};

use super::{Bits, Command, Encoding, LinkTiming, Reply, Session, Step, TagError, crc16};
use crate::{Bank, Epc, LockField, LockPayload, LockState, Locks, Pc};

const ACK: Command = Command::Ack { rn: 0 };

#[test]
fn published_frames_parse_and_encode_bit_for_bit() {
    let Some(rows) = corpus_rows("gen2/gen2-frames/frames.csv") else { return };
    assert_eq!(rows.len(), 15);
    for row in rows {
        let (name, frame) = (row[0].replace('_', ""), row[1].parse::<Bits>().unwrap());
        if name == "ACK reply" {
            let reply = Reply::parse(&frame, &ACK).unwrap();
            assert!(matches!(reply, Reply::Epc(Pc(0x3400), _)));
            assert_eq!(reply.encode(), frame);
            continue;
        }
        let command = Command::parse(&frame).unwrap();
        let debug = format!("{command:?}");
        assert!(debug.split(['(', ' ']).next().unwrap().eq_ignore_ascii_case(&name), "{debug}");
        assert_eq!(command.encode(), frame, "{name}");
        if frame.len() >= 22 {
            for flipped in 0..frame.len() {
                let bad = frame.iter().enumerate().map(|(at, bit)| bit != (at == flipped));
                assert!(Command::parse(&bad.collect()).is_err(), "{name}, bit {flipped}");
            }
        }
    }
}

#[test]
fn fields_have_their_published_places() {
    let read = Command::Read { bank: Bank::Reserved, word: 0, count: 2, handle: 0x0BF8 };
    let frame = "11000010_00_00000000_00000010_0000101111111000_1010101110001111";
    assert_eq!(read.encode(), frame.parse().unwrap());
    let payload =
        LockPayload::default().with(LockField::KillPassword, LockState::PermanentlyLocked);
    let frame = "11000101_1100000000_1100000000_0000101111111000_0100001111010101";
    assert_eq!(Command::Lock { payload, handle: 0x0BF8 }.encode(), frame.parse().unwrap());
    assert_eq!(Command::QueryAdjust(Session::S1, Step::Down).encode().to_string(), "100101011");
}

#[test]
fn an_address_past_127_takes_a_second_byte() {
    let frame = Command::Read { bank: Bank::User, word: 128, count: 1, handle: 0 }.encode();
    assert_eq!(&frame.to_string()[10..26], "1000000100000000");
}

#[test]
fn stored_crc_matches_a_real_chip() {
    assert_eq!(crc16(b"123456789"), 0xD64E);
    let memory: Epc = "3400E2C068920000003A1E2086E6".parse().unwrap();
    assert_eq!(crc16(memory.as_bytes()), 0x5006);
}

#[test]
fn errors_say_where_a_frame_goes_wrong() {
    assert_eq!(Command::parse(&"01_0101".parse().unwrap()), Err(FrameError::Short(2)));
    assert_eq!(Command::parse(&"00_01_1".parse().unwrap()), Err(FrameError::Long(4)));
    assert_eq!("012".parse::<Bits>(), Err(FrameError::NotABit('2')));
}

#[test]
fn a_permanent_lock_can_be_repeated_but_not_undone() {
    let user = |state| LockPayload::default().with(LockField::User, state);
    let locked = Locks::default().after(user(LockState::Locked)).unwrap();
    assert_eq!(locked.after(user(LockState::Unlocked)), Some(Locks::default()));
    let sealed = locked.after(user(LockState::PermanentlyLocked)).unwrap();
    assert_eq!(sealed.state(LockField::Tid), LockState::Unlocked);
    assert_eq!(sealed.after(user(LockState::PermanentlyLocked)), Some(sealed));
    assert_eq!(sealed.after(user(LockState::PermanentlyUnlocked)), None);
    assert_eq!(sealed.after(user(LockState::Locked)), None);
}

#[test]
fn a_new_length_keeps_the_other_pc_bits() {
    let pc = Pc(0x3405).with_length_of(&Epc::new(&[0; 16]).unwrap());
    assert_eq!((pc, pc.epc_words()), (Pc(0x4405), 8));
}

#[test]
fn banks_go_by_name_or_number() {
    assert_eq!(["TID".parse(), "3".parse()], [Ok(Bank::Tid), Ok(Bank::User)]);
    assert!("4".parse::<Bank>().is_err());
}

/// The CS108's profile with Tari 25 µs, RTcal 62.5 µs, TRcal 85.33 µs and Miller 4 at 250 kHz.
#[test]
fn air_time_follows_a_published_profile() {
    let link =
        LinkTiming::new(25_000, 250_000, Encoding::Miller4).unwrap().with_data_one(1500).unwrap();
    let query = "1000_0_00_0_00_00_0_0000_10000".parse().unwrap();
    let preamble = 12_500 + 25_000 + 62_500 + 85_333;
    assert_eq!(link.command_time(&query).as_nanos(), preamble + 20 * 25_000 + 2 * 37_500);
    assert_eq!(link.reply_time(16).as_nanos(), 62_500 + (22 + 16 + 1) * 16_000 + 40_000);
    assert_eq!(link.silence_time().as_nanos(), 125_000);
    assert_eq!(LinkTiming::new(25_000, 0, Encoding::Fm0), None);
}

fn bits(max: usize) -> impl Strategy<Value = Bits> {
    vec(any::<bool>(), 0..max).prop_map(Bits::from_iter)
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn access_exchanges_survive_the_air(
        (word, handle, covered, count, flag) in any::<(u32, u16, u16, u8, bool)>(),
        words in vec(any::<u16>(), 0..9),
        message in bits(200),
    ) {
        let (bank, word) = (Bank::ALL[usize::from(count % 4)], word >> (count % 32));
        let done = Reply::Done { words: Vec::new(), handle };
        let failed = Reply::Failed { error: TagError(count), handle };
        let response = if count < 200 { Ok(message.clone()) } else { Err(TagError(count)) };
        let exchanges = [
            (Command::Read { bank, word, count, handle }, Reply::Done { words: words.clone(), handle }),
            (Command::Write { bank, word, covered, handle }, failed.clone()),
            (Command::BlockWrite { bank, word, data: words, handle }, done.clone()),
            (Command::BlockErase { bank, word, count, handle }, failed),
            (Command::Access { covered, handle }, Reply::Number(handle)),
            (Command::Kill { covered, handle }, if flag { done } else { Reply::Number(handle) }),
            (Command::QueryRep(Session::S2), Reply::Rn16(covered)),
            (
                Command::Authenticate { send_reply: true, include_length: flag, suite: count, message, handle },
                Reply::Computed { response, include_length: flag, handle },
            ),
        ];
        for (command, reply) in exchanges {
            prop_assert_eq!(reply.encode().len(), reply.bit_len());
            prop_assert_eq!(Reply::parse(&reply.encode(), &command), Ok(reply));
            prop_assert_eq!(Command::parse(&command.encode()), Ok(command));
        }
    }

    #[test]
    fn noise_is_refused_or_means_what_it_says(frame in bits(80)) {
        if let Ok(command) = Command::parse(&frame) {
            prop_assert_eq!(Command::parse(&command.encode()), Ok(command));
        }
        if let Ok(reply) = Reply::parse(&frame, &ACK) {
            prop_assert_eq!(reply.encode(), frame);
        }
    }
}
