//! The client under a fake clock.

use std::time::{Duration, Instant};

use tagvouch_llrp::client::{Client, ClientError, Event};

use super::*;

struct Dialogue {
    client: Client,
    now: Instant,
}

impl Dialogue {
    fn opened(highest: Version) -> Self {
        let now = Instant::now();
        Self { client: Client::new(now, highest), now }
    }

    fn ready() -> Self {
        let mut link = Self::opened(Version::V1_0_1);
        assert_eq!(link.hear(greeting(0)), Ok(vec![Event::Ready]));
        link
    }

    fn hear(&mut self, message: Message) -> Result<Vec<Event>, ClientError> {
        self.client.handle_bytes(self.now, &message.encode().unwrap());
        self.events()
    }

    fn events(&mut self) -> Result<Vec<Event>, ClientError> {
        std::iter::from_fn(|| self.client.poll_event(self.now).transpose()).collect()
    }

    fn wait(&mut self) -> Result<Vec<Event>, ClientError> {
        self.now = self.client.poll_timeout().unwrap();
        self.events()
    }

    fn said(&mut self) -> Vec<Message> {
        let said = decode_all(self.client.unsent());
        self.client.handle_sent(usize::MAX);
        said
    }
}

fn greeting(status: u16) -> Message {
    let connection_attempt_event = Some(ConnectionAttemptEvent::new(status.into()));
    let data = ReaderEventNotificationData { connection_attempt_event, ..Default::default() };
    message(0, ReaderEventNotification::new(data))
}

#[test]
fn the_client_waits_for_the_greeting_and_heeds_it() {
    let mut link = Dialogue::opened(Version::V1_1);
    assert_eq!((link.said(), link.wait()), (vec![], Err(ClientError::NoGreeting)));
    assert_eq!(Dialogue::opened(Version::V1_1).hear(greeting(2)), Err(ClientError::Busy));
    assert!(matches!(Dialogue::ready().hear(greeting(4)).unwrap()[..], [Event::Notification(_)]));
}

#[test]
fn it_moves_to_the_highest_common_version() {
    let mut link = Dialogue::opened(Version::V1_1);
    link.hear(greeting(0)).unwrap();
    assert_eq!(link.said(), [Message::new(Version::V1_1, 1, GetSupportedVersion::default())]);
    link.hear(message(1, GetSupportedVersionResponse::new(1, 3, LlrpStatus::default()))).unwrap();
    assert_eq!(link.said(), [Message::new(Version::V1_1, 2, SetProtocolVersion::new(2))]);
    assert_eq!(
        link.hear(message(2, SetProtocolVersionResponse::default())),
        Ok(vec![Event::Ready])
    );
    assert_eq!(link.client.version(), Version::V1_1);
}

#[test]
fn it_falls_back_when_negotiation_is_refused_or_ignored() {
    for refuses in [true, false] {
        let mut link = Dialogue::opened(Version::V1_1);
        link.hear(greeting(0)).unwrap();
        let refusal =
            ErrorMessage::new(LlrpStatus::new(StatusCode::M_UNSUPPORTED_VERSION, "".into()));
        let events = if refuses { link.hear(message(0, refusal)) } else { link.wait() };
        assert_eq!((events, link.client.version()), (Ok(vec![Event::Ready]), Version::V1_0_1));
        assert_eq!(link.client.poll_timeout(), None);
    }
}

#[test]
fn a_report_with_the_requests_id_is_not_its_reply_and_does_not_extend_its_deadline() {
    let mut link = Dialogue::ready();
    let id = link.client.send(link.now, DeleteRoSpec::new(0)).unwrap().unwrap();
    let deadline = link.client.poll_timeout();
    link.now += Duration::from_secs(3);
    assert!(matches!(
        link.hear(message(id, RoAccessReport::default())).unwrap()[..],
        [Event::Report(_)]
    ));
    assert_eq!(link.client.poll_timeout(), deadline);
    assert_eq!(link.wait(), Err(ClientError::NoReply("DELETE_ROSPEC")));
}

#[test]
fn an_error_message_stands_in_for_any_reply() {
    let mut link = Dialogue::ready();
    let id = link.client.send(link.now, DeleteRoSpec::new(0)).unwrap().unwrap();
    let error = message(id, ErrorMessage::default());
    assert_eq!(link.hear(error.clone()), Ok(vec![Event::Reply(id, Ok(error.into()))]));
}

#[test]
fn keepalives_are_acknowledged_and_silence_is_noticed_within_three_periods() {
    let (mut link, period) = (Dialogue::ready(), Duration::from_secs(2));
    link.client.expect_keepalives(Some(period));
    link.hear(message(77, Keepalive::default())).unwrap();
    assert_eq!(link.said(), [message(77, KeepaliveAck::default())]);
    let last_heard = link.now;
    assert!(matches!(link.wait(), Err(ClientError::Silent(_))));
    assert!((2 * period..3 * period).contains(&(link.now - last_heard)));
}

#[test]
fn a_trickle_behind_a_bogus_length_is_silence_but_a_long_message_on_its_way_is_not() {
    for (each_second, alive) in [(500, false), (20_000, true)] {
        let mut link = Dialogue::ready();
        link.client.expect_keepalives(Some(Duration::from_secs(1)));
        link.client.handle_bytes(link.now, &hex::decode("043D 000F4240 00000001").unwrap());
        for _ in 0..5 {
            link.now += Duration::from_secs(1);
            link.client.handle_bytes(link.now, &vec![0; each_second]);
        }
        assert_eq!(link.events().is_ok(), alive);
    }
}

#[test]
fn unknown_and_malformed_messages_leave_the_link_up() {
    let mut link = Dialogue::ready();
    link.client.handle_bytes(link.now, &[raw(900, "00"), raw(63, "FF"), raw(61, "")].concat());
    let events = link.events().unwrap();
    assert!(matches!(events[..], [Event::Unexpected(_), Event::Malformed(_), Event::Report(_)]));
}
