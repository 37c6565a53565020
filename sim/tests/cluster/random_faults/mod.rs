//! These scenarios inject faults that a seed chooses. `THRONG_SEEDS=0..10000` chooses the seeds.

mod event_feed;
mod exactly_once;
mod far_characters;
mod game_settings;
mod patches;
mod paths;
mod recovery;
mod run;
mod solid_world;
mod true_answers;
