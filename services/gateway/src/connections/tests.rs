//! Tests of what is sent on a client's reliable channel.

use super::messages::MessageQueue;
use crate::directors::DirectorLinks;
use throng_domain::messages::DirectorToGateway;
use throng_domain::{CharacterId, DirectorId};
use throng_netcode::{GameMessage, GatewayMessage};

const CHARACTER: CharacterId = CharacterId(1);

#[test]
fn messages_go_a_window_at_a_time_and_are_acknowledged_once_delivered() {
    let mut directors = DirectorLinks::default();
    directors.open(DirectorId(1), Vec::new());
    let mut queue = MessageQueue::default();
    for id in 0..257 {
        let payload = vec![0; 1024 - 12];
        queue.push(CHARACTER, GameMessage { id, payload }, &mut directors);
    }
    let next = queue.take_next(CHARACTER, &mut directors);
    assert!(matches!(&next[..], [GatewayMessage::GameMessages(sent)] if sent.len() == 8192 / 1024));
    let acks = directors.take_batches().remove(0).1.acks;
    assert!(matches!(&acks[..], [ack] if ack.command.0 == 256 && ack.refusal.is_some()));

    queue.take_next(CHARACTER, &mut directors);
    let acks = directors.take_batches().remove(0).1.acks;
    assert!(acks.iter().map(|ack| ack.command.0).eq(0..8));
}

#[test]
fn an_action_is_confirmed_only_after_a_director_has_its_event() {
    let mut directors = DirectorLinks::default();
    let mut queue = MessageQueue::default();
    queue.confirm_action_after(3, 10);
    for (acknowledged_events, expected) in [
        (9, vec![]),
        (10, vec![GatewayMessage::ActionsTaken(3)]),
        (11, vec![]),
    ] {
        directors.receive_status(&DirectorToGateway {
            acknowledged_events,
            ..DirectorToGateway::default()
        });
        assert_eq!(queue.take_next(CHARACTER, &mut directors), expected);
    }
}
