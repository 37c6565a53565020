//! This benchmark has one viewer among 5,000 players who turn every 1 to 3 s, which is far harder
//! on pages than a march. It prints the viewer's download, how well it draws far characters, and the
//! CPU time of its frames. All of the cluster runs between those, so its caches are cold.
//!
//!     cargo run --release -p throng-sim --example far

use clap::Parser;
use cpu_time::ThreadTime;
use serde_json::json;
use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;
use throng_client::{MAX_VISIBLE, Vec3};
use throng_domain::Layout;
use throng_loadtest::Area;
use throng_sim::{Cluster, Direction, Roamers, Setup, link};

const FIELD: Area = Area {
    min: [-32.0; 2],
    max: [32.0; 2],
};
const FRAMES_PER_S: usize = 60;
const PATH_FRAMES: usize = 2 * FRAMES_PER_S;
const WARM_UP_S: f64 = 7.0;
const MEASURED_FRAMES: usize = 6 * FRAMES_PER_S;
/// What IPv4 and UDP add to a datagram.
const HEADER_BYTES: usize = 28;

#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value_t = 5000)]
    players: u64,
    #[arg(long, default_value_t = 3.0)]
    speed_m_s: f64,
}

fn percentile(values: &mut [f64], percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[values.len() * percent / 100] * 1e3).round() / 1e3
}

fn main() {
    let Arguments { players, speed_m_s } = Arguments::parse();
    let mut cluster = Cluster::new(Setup {
        level_data: throng_level::builtin(512, 1),
        layout: Layout {
            zone_size_m: 256.0,
            view_radius_m: 100.0,
            max_visible: MAX_VISIBLE,
            tick_hz: 20,
        },
        is_benchmark: true,
        ..Setup::default()
    });
    let mut roamers = Roamers::new(FIELD, players + 1, 1);
    roamers.set_speed(speed_m_s);
    roamers.options.max_visible = 0;
    for character in 1..=players {
        let player = roamers.log_in(&mut cluster, character);
        cluster[player].fps = 30;
    }
    roamers.options = Default::default();
    let viewer = roamers.log_in(&mut cluster, players + 1);
    cluster[viewer].link = link(100, 0, 0.0);
    roamers.roam(&mut cluster, WARM_UP_S);

    let mut paths = vec![VecDeque::<Vec3>::new(); players as usize];
    let mut instances = Vec::new();
    let [mut updates_ms, mut reads_ms, mut errors_m] = [const { Vec::new() }; 3];
    let downloaded = count_download(&mut cluster, viewer);
    for frame in 0..PATH_FRAMES + MEASURED_FRAMES {
        cluster[viewer].busy = Some(Duration::ZERO);
        roamers.roam(&mut cluster, 1.0 / FRAMES_PER_S as f64);
        let client = &cluster[viewer].client;
        let started = ThreadTime::now();
        instances.clear();
        instances.extend(client.instances(Vec3::ZERO));
        reads_ms.push(started.elapsed().as_secs_f64() * 1e3);
        updates_ms.extend(cluster[viewer].busy.map(|busy| busy.as_secs_f64() * 1e3));

        for (path, player) in paths.iter_mut().zip(&cluster.players) {
            path.truncate(PATH_FRAMES - 1);
            path.push_front(player.feet());
        }
        let is_sampled = frame >= PATH_FRAMES && frame.is_multiple_of(7);
        for pose in client
            .proxy_poses()
            .filter(|pose| is_sampled && pose.is_far)
        {
            let path = paths[pose.character as usize - 1].iter();
            errors_m.extend(path.map(|feet| feet.distance(pose.feet)).reduce(f64::min));
        }
    }
    let figures = json!({
        "visible": instances.len(),
        "down_kb_s": (downloaded.get() * FRAMES_PER_S / (PATH_FRAMES + MEASURED_FRAMES)) as f64 / 1e3,
        "far_error_m_p50": percentile(&mut errors_m, 50),
        "far_error_m_p99": percentile(&mut errors_m, 99),
        "update_ms_p50": percentile(&mut updates_ms, 50),
        "update_ms_p99": percentile(&mut updates_ms, 99),
        "instances_ms_p50": percentile(&mut reads_ms, 50),
    });
    println!("{figures:#}");
}

/// Counts the bytes that `player` is sent from now on.
fn count_download(cluster: &mut Cluster, player: usize) -> Rc<Cell<usize>> {
    let bytes = Rc::new(Cell::new(0));
    let counter = bytes.clone();
    cluster[player].filter = Box::new(move |direction, datagram| {
        if direction == Direction::Down {
            counter.update(|sum| sum + HEADER_BYTES + datagram.len());
        }
        true
    });
    bytes
}
