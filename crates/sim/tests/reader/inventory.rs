//! Which tags are heard, and what is reported about them.

use tagvouch_llrp::Version;
use tagvouch_llrp::types::*;
use tagvouch_sim::Scenario;

use crate::rig::*;

fn in_session(session: u8) -> RoSpec {
    ro_spec(|spec| command(spec).c1g2_singulation_control.as_mut().unwrap().session = session)
}

fn filter(mask: &str, action: Option<u16>) -> C1G2Filter {
    let action = action.map(|action| C1G2TagInventoryStateUnawareFilterAction::new(action.into()));
    C1G2Filter {
        c1g2_tag_inventory_mask: C1G2TagInventoryMask::new(1, 32, bits(mask)),
        c1g2_tag_inventory_state_unaware_filter_action: action,
        ..Default::default()
    }
}

#[test]
fn antenna_power_and_time_decide_who_is_heard() {
    let field = "tag = [
        { epc = 'AAAA', rssi_dbm = -40 },
        { epc = 'BBBB', rssi_dbm = -70, antennas = [1, 2] },
        { epc = 'CCCC', antennas = 3 },
        { epc = 'DDDD', arrive = '1s', depart = '1500ms', repeat = '10s' },
        { epc = 'EEEE', lost_replies = 1 },
    ]\nreader.antennas = [1, 2]";
    let mut rig = Rig::new("standard", field);
    let at_index = |power| {
        ro_spec(|spec| antenna(spec).rf_transmitter = Some(RfTransmitter::new(1, 1, power)))
    };
    assert_eq!(rig.find(at_index(65)), "AAAA BBBB");
    assert_eq!(rig.find(at_index(64)), "AAAA");
    assert_eq!(rig.find(ro_spec(|spec| step(spec).antenna_ids = vec![2, 3])), "BBBB");
    assert_eq!(
        rig.find(ro_spec(|spec| antenna(spec).rf_receiver = Some(RfReceiver::new(12)))),
        "AAAA"
    );
    for (wait, expected) in [(200, "AAAA BBBB DDDD"), (400, "AAAA BBBB"), (9300, "AAAA BBBB DDDD")]
    {
        rig.pass(wait);
        assert_eq!(rig.find(ro_spec(|_| ())), expected);
    }
}

#[test]
fn a_session_2_tag_stays_quiet_on_an_fx_until_its_flag_decays() {
    let mut rig = Rig::new("fx", THREE_TAGS);
    rig.run(in_session(2));
    let heard = rig.wait(30_000);
    assert_eq!(tags(&heard).len(), 3);
    assert!(reports(&heard).iter().filter(|entries| entries.is_empty()).count() > 20);
    rig.ok(DeleteRoSpec::new(0));
    rig.reconnect(1000);
    assert_eq!(rig.find(in_session(2)), "");
    assert_eq!(rig.find(in_session(0)), "AA01 AA02 AA03");
    rig.reconnect(21_000);
    assert_eq!(rig.find(in_session(2)), "AA01 AA02 AA03");

    let mut rig = Rig::new("speedway", THREE_TAGS);
    rig.run(in_session(2));
    assert!(tags(&rig.wait(1000)).len() > 30);
}

#[test]
fn filters_combine_in_order() {
    let mut rig = Rig::new(
        "standard",
        "tag = [{ epc = 'AA01', count = 2 }, { epc = 'BB01' }, { epc = 'CC01' }]",
    );
    let cases = [
        (vec![filter("AA", Some(0))], "AA01 AA02"),
        (vec![filter("AA", Some(4))], "BB01 CC01"),
        (vec![filter("BB", Some(0)), filter("CC", Some(1))], "BB01 CC01"),
        (vec![filter("AA", Some(0)), filter("AA02", Some(2))], "AA02"),
        (vec![filter("AA", Some(0)), filter("AA02", Some(3))], "AA01"),
        (vec![filter("BB", Some(0)), filter("AA", Some(5))], "BB01 CC01"),
        (vec![filter("AA01", None), filter("CC", None)], "AA01 CC01"),
    ];
    for (filters, expected) in cases {
        assert_eq!(rig.find(ro_spec(|spec| command(spec).c1g2_filter = filters)), expected);
    }
}

#[test]
fn a_state_aware_inventory_sets_and_targets_flags() {
    let mut to_b = filter("AA02", None);
    to_b.c1g2_tag_inventory_state_aware_filter_action =
        Some(C1G2TagInventoryStateAwareFilterAction::new(3.into(), 4.into()));
    let mut spec = in_session(2);
    let command = command(&mut spec);
    (command.tag_inventory_state_aware, command.c1g2_filter) = (true, vec![to_b]);
    command
        .c1g2_singulation_control
        .as_mut()
        .unwrap()
        .c1g2_tag_inventory_state_aware_singulation_action =
        Some(C1G2TagInventoryStateAwareSingulationAction::new(1.into(), 1.into()));
    assert_eq!(Rig::new("standard", THREE_TAGS).find(spec), "AA02");
}

#[test]
fn sightings_merge_unless_a_reported_field_differs() {
    for (by_antenna, entries) in [(false, 1), (true, 2)] {
        let mut rig = Rig::new("standard", "[[tag]]\nepc = 'AAAA'\nantennas = [1, 2]");
        rig.run(ro_spec(|spec| {
            report(spec).n = 0;
            report(spec).tag_report_content_selector.enable_antenna_id = by_antenna;
        }));
        assert_eq!(rig.wait(500), []);
        rig.tell(StopRoSpec::new(1));
        let heard = rig.heard();
        assert_eq!(
            (story(&heard).as_str(), tags(&heard).len()),
            ("tags STOP_ROSPEC_RESPONSE", entries)
        );
        let tag = tags(&heard).remove(0);
        assert!(tag.tag_seen_count.unwrap().tag_count > 20);
        assert!(since_start(tag.first_seen_timestamp_utc.unwrap().microseconds) < 10);
        assert!(since_start(tag.last_seen_timestamp_utc.unwrap().microseconds) > 480);
    }
}

#[test]
fn reports_come_by_count_by_time_or_on_request() {
    let sizes = |trigger: u16, n, wait| {
        let mut rig = Rig::new("standard", THREE_TAGS);
        rig.negotiate(Version::V1_1);
        rig.run(ro_spec(|spec| {
            (report(spec).ro_report_trigger, report(spec).n) = (trigger.into(), n)
        }));
        rig.pass(wait);
        rig.tell(GetReport::default());
        reports(&rig.heard()).iter().map(Vec::len).collect::<Vec<_>>()
    };
    assert_eq!(sizes(1, 2, 100)[..4], [2; 4]);
    assert_eq!(sizes(0, 1, 100), [3]);
    assert_eq!(sizes(4, 1, 2500), [3; 3]);
    assert_eq!(sizes(5, 100, 450), [3; 5]);
}

#[test]
fn the_content_selector_adds_only_what_it_names() {
    let mut rig = Rig::new("standard", "[[tag]]\nepc = 'E2C068920000003A1E2086E6'");
    rig.run(ro_spec(|spec| {
        report(spec).tag_report_content_selector = TagReportContentSelector {
            enable_spec_index: true,
            enable_inventory_parameter_spec_id: true,
            enable_channel_index: true,
            c1g2_epc_memory_selector: vec![C1G2EpcMemorySelector::new(true, true)],
            ..Default::default()
        }
    }));
    let tag = tags(&rig.wait(50)).remove(0);
    // The PC word and StoredCRC of a real chip with this EPC.
    let (pc, crc) = (C1G2Pc::new(0x3400), C1G2Crc::new(0x5006));
    let expected = TagReportData {
        spec_index: Some(SpecIndex::new(1)),
        inventory_parameter_spec_id: Some(InventoryParameterSpecId::new(9)),
        channel_index: Some(ChannelIndex::new(1)),
        air_protocol_tag_data: vec![
            AirProtocolTagData::C1G2Pc(pc),
            AirProtocolTagData::C1G2Crc(crc),
        ],
        ..TagReportData::new(tag.epc_parameter.clone())
    };
    assert_eq!(tag, expected);
}

#[test]
fn makers_report_their_own_measurements() {
    let field = "[[tag]]\nepc = 'AAAA'\ntid = 'E2801105'\nrssi_dbm = -51.25\nspeed_mps = 1";
    let on = ImpinjSwitch::ENABLED;
    let impinj = ImpinjTagReportContentSelector {
        impinj_enable_serialized_tid: Some(ImpinjEnableSerializedTid::new(on)),
        impinj_enable_rf_phase_angle: Some(ImpinjEnableRfPhaseAngle::new(on)),
        impinj_enable_peak_rssi: Some(ImpinjEnablePeakRssi::new(on)),
        impinj_enable_rf_doppler_frequency: Some(ImpinjEnableRfDopplerFrequency::new(on)),
        ..Default::default()
    };
    let mut rig = Rig::new("speedway", field);
    rig.tell(ImpinjEnableExtensions::default().to_custom());
    rig.run(ro_spec(|spec| report(spec).custom.push(impinj.to_custom())));
    let tag = tags(&rig.wait(100)).remove(0);
    assert_eq!(tag.access_spec_id, Some(AccessSpecId::new(0)));
    assert_eq!(extensions(&tag)[0], ImpinjSerializedTid::new(vec![0xE280, 0x1105]).to_custom());
    assert_eq!(extensions(&tag)[1].parameter_subtype, 56);
    assert_eq!(extensions(&tag)[2], ImpinjPeakRssi::new(-5125).to_custom());
    // 1 m/s at 902.75 MHz shifts the reply by 6.02 Hz.
    assert_eq!(extensions(&tag)[3], ImpinjRfDopplerFrequency::new(96).to_custom());

    let mut rig = Rig::new("fx", field);
    let zebra = MotoTagReportContentSelector { enable_phase: true, ..Default::default() };
    rig.run(ro_spec(|spec| report(spec).custom.push(zebra.to_custom())));
    let phase =
        |tag: &TagReportData| MotoTagPhase::from_custom(&extensions(tag)[0]).unwrap().unwrap();
    let tags = tags(&rig.wait(100));
    assert_ne!(phase(&tags[0]), phase(&tags[1]));
}

#[test]
fn reports_are_held_across_connections_only_on_request() {
    for hold in [false, true] {
        let mut rig =
            Rig::new("standard", "[[tag]]\nepc = 'AAAA'\narrive = '100ms'\ndepart = '200ms'");
        rig.configure(|config| config.events_and_reports = Some(EventsAndReports::new(hold)));
        rig.run(ro_spec(|_| ()));
        rig.reconnect(300);
        assert_eq!(rig.wait(100), []);
        rig.tell(EnableEventsAndReports::default());
        assert_eq!(story(&rig.heard()), if hold { "tags" } else { "" });
    }
}

#[test]
fn a_congested_link_fills_the_buffer_and_then_loses_reads() {
    let mut rig = Rig::new(
        "standard",
        &format!("real_time = false\nreader.report_buffer = 10\n{THREE_TAGS}"),
    );
    rig.subscribe(&[3]);
    rig.reader.set_congested(true);
    rig.run(ro_spec(|_| ()));
    assert_eq!(rig.wait(500), []);
    rig.reader.set_congested(false);
    let heard = rig.heard();
    let story: String = story(&heard).chars().filter(|c| !c.is_ascii_digit()).collect();
    assert_eq!((story.as_str(), tags(&heard).len()), ("tags warning@ tags overflow@", 10));
}

#[test]
fn at_full_speed_100_000_tags_take_no_time_and_come_in_bounded_steps() {
    let mut scenario = Scenario::default();
    scenario.fill(100_000).unwrap();
    scenario.real_time = false;
    scenario.set_personality("fx".parse().unwrap());
    let mut rig = Rig::of(&scenario);
    rig.run(changed(in_session(2), |spec| {
        (report(spec).n, report(spec).tag_report_content_selector) = (100, Default::default())
    }));
    let mut found = Vec::new();
    while rig.reader.poll_timeout() == Some(rig.now) {
        rig.reader.handle_timeout(rig.now);
        let tags = tags(&rig.heard());
        assert!(tags.len() < 5000);
        found.extend(tags.iter().map(epc));
    }
    found.sort();
    assert!(found.into_iter().eq(scenario.tags().map(|tag| tag.epc.to_string())));
    assert!(rig.reader.poll_timeout() > Some(ms(100)), "a quiet field must not keep it busy");
}

#[test]
fn at_full_speed_an_empty_field_does_not_spin() {
    let mut rig = Rig::new("standard", "real_time = false");
    rig.run(ro_spec(|_| ()));
    for _ in 0..100 {
        rig.now = rig.reader.poll_timeout().unwrap();
        rig.reader.handle_timeout(rig.now);
    }
    assert!(rig.now > ms(900));
}

#[test]
fn a_seed_replays_a_run() {
    let run = |seed| {
        let mut rig =
            Rig::new("standard", &format!("seed = {seed}\n{THREE_TAGS}lost_replies = 0.3"));
        rig.run(ro_spec(|_| ()));
        rig.wait(200)
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}

#[test]
fn leftovers_and_an_unset_clock_show() {
    let mut rig = Rig::new(
        "speedway",
        &format!("reader = {{ leftover_specs = true, unset_clock = true }}\n{THREE_TAGS}"),
    );
    assert_eq!(rig.wait(100), []);
    assert_eq!(rig.ro_specs()[0].current_state, RoSpecState::ACTIVE);
    assert_eq!(rig.status(AddRoSpec::new(ro_spec(|_| ()))), 100);
    rig.ok(DeleteRoSpec::new(0));
    rig.run(ro_spec(|_| ()));
    let tag = tags(&rig.wait(100)).pop().unwrap();
    assert_eq!(tag.access_spec_id, Some(AccessSpecId::new(1)));
    assert_eq!(tag.first_seen_timestamp_utc.unwrap().microseconds / 1_000_000, 946_684_800);
}
