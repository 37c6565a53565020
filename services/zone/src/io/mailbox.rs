//! Starts a supervised actor on another thread, with a mailbox of a chosen size.

use actix::dev::channel::channel;
use actix::{Actor, Addr, ArbiterHandle, Context, Supervised, Supervisor};

/// `Supervisor::start_in_arbiter` would give the mailbox 16 places until the actor's thread gets
/// round to enlarging it, and the first burst of messages would be refused.
pub(super) fn start_supervised<A>(arbiter: &ArbiterHandle, capacity: usize, actor: A) -> Addr<A>
where
    A: Supervised + Actor<Context = Context<A>> + Send,
{
    let (sender, receiver) = channel(capacity);
    arbiter.spawn_fn(move || {
        Supervisor::start(|context| {
            *context = Context::with_receiver(receiver);
            actor
        });
    });
    Addr::new(sender)
}

#[cfg(test)]
mod tests {
    use super::*;
    use actix::{ActorContext, Arbiter, Handler, Message, System};

    #[derive(Default)]
    struct Counter {
        messages: u32,
        restarts: u32,
    }

    struct Count {
        stops: bool,
    }

    impl Message for Count {
        type Result = Vec<u32>;
    }

    impl Actor for Counter {
        type Context = Context<Self>;
    }

    impl Supervised for Counter {
        fn restarting(&mut self, _: &mut Context<Self>) {
            self.restarts += 1;
        }
    }

    impl Handler<Count> for Counter {
        type Result = Vec<u32>;

        fn handle(&mut self, count: Count, context: &mut Context<Self>) -> Vec<u32> {
            self.messages += 1;
            if count.stops {
                context.stop();
            }
            vec![self.messages, self.restarts]
        }
    }

    #[test]
    fn a_mailbox_is_bounded_from_the_start_and_keeps_its_messages_through_a_restart() {
        System::new().block_on(async {
            let arbiter = Arbiter::new();
            let (release, held) = std::sync::mpsc::channel::<()>();
            arbiter.spawn_fn(move || held.recv().unwrap());
            let counter = start_supervised(&arbiter.handle(), 100, Counter::default());
            for index in 0..100 {
                assert!(counter.try_send(Count { stops: index == 10 }).is_ok());
            }
            assert!(counter.try_send(Count { stops: false }).is_err());
            release.send(()).unwrap();
            assert_eq!(
                counter.send(Count { stops: false }).await.unwrap(),
                [101, 1]
            );
            arbiter.stop();
            arbiter.join().unwrap();
        });
    }
}
