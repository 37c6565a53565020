use crate::*;
use bytes::Bytes;
use std::collections::BTreeMap;
use throng_rpc::cluster::input::Content;
use throng_rpc::cluster::{LinkRequest, Pulse};

const ZONE: ZoneId = ZoneId {
    world: 0,
    x: 0,
    z: 0,
    actor: 0,
};
const LOGIN: Epoch = Epoch {
    login: 5,
    resume: 0,
    gateway: 9,
    hop: 0,
};

fn hop(hop: u32) -> Epoch {
    Epoch { hop, ..LOGIN }
}

fn record(epoch: Epoch, sequence: u64, state: &'static str) -> Record {
    Record {
        character: 1,
        epoch: Some(epoch),
        zone: Some(ZONE),
        sequence,
        state: state.into(),
        ..Record::default()
    }
}

/// A session that has just begun, with hosts 1 and 2, of which 1 is preferred.
fn locating() -> (Custody, Links) {
    let mut links = Links::default();
    links.placement.assigned.insert(ZONE, 1);
    for host in [1, 2] {
        links.open(0, host);
        links.heard(0, host, Some(Pulse::default()));
    }
    let login = Login {
        character: 1,
        epoch: LOGIN,
        zone: ZONE,
        arrival: Bytes::new(),
        world_hash: 0,
        is_npc: false,
    };
    (Custody::begin(0, login, &mut links), links)
}

/// A session on host 1, with three inputs of which its record includes one.
fn playing() -> (Custody, Links) {
    let (mut custody, mut links) = locating();
    custody.restore(None);
    assert_eq!(
        custody.poll(500_000, &mut links, |_| None),
        Ok(Progress::Attached)
    );
    (0..3).for_each(|_| {
        assert!(custody.submit(
            500_000,
            Some(Content::Packet("move".into())),
            None,
            &mut links
        ))
    });
    assert!(custody.update(1_000_000, record(hop(1), 1, "first"), &mut links));
    sent(&mut links);
    (custody, links)
}

fn sent(links: &mut Links) -> BTreeMap<NodeId, LinkRequest> {
    links.take_batches().collect()
}

/// The hop, state and input numbers of the one attach in `batch`.
fn attach_in(batch: &LinkRequest) -> (u32, Bytes, Vec<u64>) {
    let [attach] = &batch.attaches[..] else {
        panic!("{batch:?}")
    };
    let inputs = attach.inputs.iter().map(|input| input.sequence).collect();
    (
        attach.epoch.unwrap().hop,
        attach.record.clone().unwrap().state,
        inputs,
    )
}

#[test]
fn epochs_compare_by_login_then_resume_then_gateway_then_hop() {
    let epoch = |[login, resume, gateway, hop]: [u32; 4]| Epoch {
        login: login.into(),
        resume,
        gateway,
        hop,
    };
    assert!(
        [
            [0, 9, 9, 9],
            [1, 0, 9, 9],
            [1, 1, 0, 9],
            [1, 1, 1, 0],
            [1, 1, 1, 1]
        ]
        .map(epoch)
        .is_sorted()
    );
}

#[test]
fn a_login_starts_from_the_newest_of_checkpoint_and_live_copies() {
    let (mut custody, mut links) = locating();
    assert!(
        sent(&mut links)
            .values()
            .map(|batch| batch.recalls.len())
            .eq([1, 1])
    );
    let earlier = Epoch { login: 4, ..hop(3) };
    custody.recalled(2, Some(record(earlier, 80, "live")));
    custody.restore(Some(record(earlier, 60, "stored")));
    assert_eq!(
        custody.poll(1000, &mut links, |_| None),
        Ok(Progress::Nothing)
    );
    custody.recalled(1, None);
    assert_eq!(
        custody.poll(1000, &mut links, |_| None),
        Ok(Progress::Attached)
    );
    assert_eq!(attach_in(&sent(&mut links)[&1]), (1, "live".into(), vec![]));
}

#[test]
fn a_login_fails_without_the_store_or_after_a_later_one() {
    let (mut custody, mut links) = locating();
    assert_eq!(
        custody.poll(3_000_000, &mut links, |_| None),
        Err(Ending::Unavailable)
    );
    custody.restore(Some(record(Epoch { login: 6, ..LOGIN }, 1, "later")));
    assert_eq!(
        custody.poll(0, &mut links, |_| None),
        Err(Ending::Superseded)
    );
    assert_eq!(custody.end(Parting::Handover, &mut links), None);
}

#[test]
fn a_claim_attaches_the_new_host_with_later_inputs_and_fences_the_old() {
    let (mut custody, mut links) = playing();
    assert!(custody.claim(1_000_000, 2, record(hop(1), 2, "frozen"), &mut links));
    let batches = sent(&mut links);
    assert_eq!(attach_in(&batches[&2]), (2, "frozen".into(), vec![3]));
    assert_eq!(batches[&1].detaches[0].epoch, Some(hop(1)));
    assert!(!custody.update(1_000_000, record(hop(1), 3, "late"), &mut links));
    assert!(!custody.claim(1_000_000, 1, record(hop(1), 2, "frozen"), &mut links));
}

#[test]
fn a_silent_or_closed_host_is_replaced_from_the_gateways_record() {
    for closes in [false, true] {
        let (mut custody, mut links) = playing();
        assert_eq!(
            custody.poll(1_749_999, &mut links, |_| None),
            Ok(Progress::Nothing)
        );
        if closes {
            links.close(1);
        }
        assert_eq!(
            custody.poll(
                if closes { 1_749_999 } else { 1_750_000 },
                &mut links,
                |_| None
            ),
            Ok(Progress::FailedOver)
        );
        assert_eq!(
            attach_in(&sent(&mut links)[&2]),
            (2, "first".into(), vec![2, 3])
        );
    }
}

#[test]
fn a_full_log_sheds_old_packets_and_keeps_effects() {
    let (mut custody, mut links) = playing();
    custody.submit(
        0,
        Some(Content::Effect("teleport".into())),
        None,
        &mut links,
    );
    let shed = (0..600)
        .filter(|_| !custody.submit(0, None, None, &mut links))
        .count();
    assert_eq!(shed, 3 + 600 - 512);
    links.close(1);
    custody.poll(1_000_000, &mut links, |_| None).unwrap();
    let (_, _, inputs) = attach_in(&sent(&mut links)[&2]);
    assert_eq!((inputs.len(), inputs[0], inputs[511]), (512, 4, 604));
}

#[test]
fn the_fallback_spreads_zones_and_moves_only_those_of_a_lost_host() {
    let zones: Vec<_> = ZoneGrid { size_m: 1.0 }.around(ZONE, 15.0).collect();
    let placement = |hosts: &[NodeId]| Placement {
        hosts: hosts.to_vec(),
        ..Placement::default()
    };
    let (three, two) = (placement(&[1, 2, 3]), placement(&[3, 1]));
    for host in [1, 2, 3] {
        assert!(
            (270..370).contains(
                &zones
                    .iter()
                    .filter(|&&zone| three.host_of(zone) == Some(host))
                    .count()
            )
        );
    }
    assert!(zones.iter().all(|&zone| three.host_of(zone) == Some(2) || three.host_of(zone) == two.host_of(zone)));
}

#[test]
fn the_grid_has_a_corner_at_the_origin() {
    let grid = ZoneGrid { size_m: 100.0 };
    assert_eq!(
        grid.zone_at(0, [-0.01, 100.0]),
        ZoneId {
            world: 0,
            x: -1,
            z: 1,
            actor: 0
        }
    );
    assert!(grid.is_near(ZONE, [103.0, -4.0], 5.0) && !grid.is_near(ZONE, [103.0, -4.0], 4.9));
    assert_eq!(
        (
            grid.around(ZONE, 100.0).count(),
            grid.around(ZONE, 101.0).count()
        ),
        (9, 25)
    );
}

#[test]
fn a_resume_needs_no_store_once_a_host_has_returned_its_record_unless_that_has_ended() {
    for (has_ended, expected) in [(false, Ok(Progress::Attached)), (true, Err(Ending::Ended))] {
        let (_, mut links) = locating();
        let epoch = Epoch { resume: 1, ..LOGIN };
        let login = Login {
            character: 1,
            epoch,
            zone: ZONE,
            arrival: Bytes::new(),
            world_hash: 0,
            is_npc: false,
        };
        let mut custody = Custody::begin(0, login, &mut links);
        custody.recalled(
            1,
            Some(Record {
                has_ended,
                ..record(hop(2), 9, "held")
            }),
        );
        custody.recalled(2, None);
        assert_eq!(custody.poll(1000, &mut links, |_| None), expected);
    }
}

#[test]
fn hosts_that_drain_are_silent_or_serve_another_world_are_passed_over() {
    let fit = Pulse {
        clock_us: 77,
        world_hash: 0,
        is_draining: false,
    };
    let cases = [
        (fit, 0),
        (
            Pulse {
                is_draining: true,
                ..fit
            },
            900_000,
        ),
        (
            Pulse {
                world_hash: 5,
                ..fit
            },
            900_000,
        ),
    ];
    for (pulse, heard_at_us) in cases {
        let (_, mut links) = locating();
        links.heard(heard_at_us, 1, Some(pulse));
        links.heard(900_000, 2, Some(fit));
        assert_eq!(links.choose(1_000_000, ZONE, 0, None), Some(2));
        links.ping(1_000_000);
        let batch = &sent(&mut links)[&2];
        assert_eq!(
            (batch.echo_us, &batch.ping.as_ref().unwrap().hosts[..]),
            (77, &[2][..])
        );
    }
}

#[test]
fn five_mebibytes_of_attaches_are_split_under_the_limit_of_grpc() {
    let (_, mut links) = locating();
    for character in 0..80 {
        let login = Login {
            character,
            epoch: LOGIN,
            zone: ZONE,
            arrival: Bytes::new(),
            world_hash: 0,
            is_npc: false,
        };
        let mut custody = Custody::begin(0, login, &mut links);
        custody.submit(
            0,
            Some(Content::Packet(vec![0; 64 << 10].into())),
            None,
            &mut links,
        );
        custody.restore(None);
        custody.poll(500_000, &mut links, |_| None).unwrap();
    }
    let attaches: Vec<_> = links
        .take_batches()
        .map(|(_, batch)| batch.attaches.len())
        .collect();
    assert!(
        attaches.iter().sum::<usize>() == 80 && attaches.iter().all(|&count| count <= 17),
        "{attaches:?}"
    );
}

#[test]
fn a_session_waits_for_a_host_of_its_own_world_and_then_says_that_there_is_none() {
    let (mut custody, mut links) = playing();
    links.heard(
        1_000_000,
        2,
        Some(Pulse {
            world_hash: 5,
            ..Pulse::default()
        }),
    );
    links.close(1);
    assert_eq!(
        custody.poll(10_999_999, &mut links, |_| None),
        Ok(Progress::Nothing)
    );
    assert!(sent(&mut links).is_empty());
    assert_eq!(
        custody.poll(11_000_000, &mut links, |_| None),
        Err(Ending::WrongWorld)
    );
}

#[test]
fn actors_share_characters_evenly_and_a_new_one_takes_only_its_own_share() {
    let shares = |actors| {
        (1..=6000)
            .map(|character| actor_of(character, actors))
            .collect::<Vec<_>>()
    };
    let (five, six) = (shares(5), shares(6));
    assert!((0..6).all(|actor| (900..1100).contains(&six.iter().filter(|&&other| other == actor).count())));
    assert!(
        five.iter()
            .zip(&six)
            .all(|(before, after)| before == after || *after == 5)
    );
}
