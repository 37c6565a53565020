//! What a host can tell of its characters, without troubling their zones.

use super::Host;
use crate::Excerpt;
use crate::mirror::ghosts;
use crate::shelf::Shelf;
use rustc_hash::FxHashSet;
use throng_authority::Incident;
use throng_movement::Vec3;
use throng_ownership::ZoneId;
use throng_replication::Frame;
use throng_rpc::MAIN_WORLD;
use throng_rpc::cluster::{
    self, InspectResponse, LinkResponse, LocateRequest, Span, SurveyResponse, WatchRequest,
    ZoneSurvey,
};
use throng_rpc::v1::Vector3;

/// Corrections and watched moves, which outlast their characters' stay, and the times of ticks.
pub(super) struct Archive {
    incidents: Shelf<cluster::Incident>,
    spans: Shelf<Span>,
    ticks_by_time: Vec<u64>,
}

impl Default for Archive {
    fn default() -> Self {
        Self {
            incidents: Shelf::new(16, 8192),
            spans: Shelf::new(256, 4096),
            ticks_by_time: Vec::new(),
        }
    }
}

impl Archive {
    pub(super) fn keep_incident(&mut self, time_us: u64, incident: &Incident) {
        let [from, to] =
            [incident.from, incident.to].map(|Vec3 { x, y, z }| Some(Vector3 { x, y, z }));
        let (reason, explanation) = (incident.reason.label().to_owned(), incident.explanation());
        let replay = incident
            .replay
            .as_ref()
            .map(|replay| replay.encode().into())
            .unwrap_or_default();
        self.incidents.keep(
            incident.character,
            cluster::Incident {
                time_us,
                reason,
                explanation,
                from,
                to,
                replay,
            },
        );
    }

    pub(super) fn count_tick(&mut self, spent_us: u64) {
        let index = ((spent_us as f64).log2() * 8.0).round() as usize;
        self.ticks_by_time
            .resize(self.ticks_by_time.len().max(index + 1), 0);
        self.ticks_by_time[index] += 1;
    }

    pub(super) fn keep_spans(&mut self, spans: Vec<Span>) {
        spans
            .into_iter()
            .for_each(|span| self.spans.keep(span.character, span));
    }
}

impl Host {
    /// The newest frame of each character that `zone` has.
    fn shown(&self, now_us: u64, zone: ZoneId) -> impl Iterator<Item = &Frame> {
        let (own, mut seen) = (
            self.history
                .latest(now_us)
                .filter(move |shown| shown.source == zone),
            FxHashSet::default(),
        );
        let is_held = move |frame: &Frame| {
            self.ledger
                .holding(frame.character)
                .is_some_and(|holding| holding.zone == zone)
        };
        let frames = own
            .flat_map(|publication| &publication.frames)
            .map(|(frame, _)| frame);
        frames.filter(move |frame| seen.insert(frame.character) && !frame.is_gone && is_held(frame))
    }

    pub fn locate(&self, now_us: u64, request: LocateRequest) -> Excerpt {
        self.history.excerpt(now_us, self.terms.grid(), request)
    }

    pub fn ticks_by_time(&self) -> Vec<u64> {
        self.archive.ticks_by_time.clone()
    }

    pub fn survey(&self, now_us: u64) -> SurveyResponse {
        let occupied = self
            .zones
            .iter()
            .filter(|(zone, running)| zone.world == MAIN_WORLD && running.characters > 0);
        let zones = occupied.map(|(&zone, running)| ZoneSurvey {
            zone: Some(zone),
            busy_us_per_s: running.busy_us_per_s,
            characters: self
                .shown(now_us, zone)
                .map(|frame| frame.character)
                .collect(),
            feet_cm: self
                .shown(now_us, zone)
                .flat_map(|frame| frame.pose.feet_cm)
                .collect(),
        });
        SurveyResponse {
            zones: zones.collect(),
        }
    }

    pub fn inspect(&self, now_us: u64, character: u64) -> InspectResponse {
        let zone = self.ledger.holding(character).map(|holding| holding.zone);
        let frame = zone.and_then(|zone| {
            self.shown(now_us, zone)
                .find(|frame| frame.character == character)
        });
        InspectResponse {
            ghost: frame.and_then(|frame| ghosts(&[frame]).pop()),
            zone,
            link: self.ledger.link(character),
            incidents: self.archive.incidents.of(character).cloned().collect(),
            spans: self.archive.spans.of(character).cloned().collect(),
        }
    }

    /// Returns false if this host does not know the character's gateway.
    pub fn watch(&mut self, now_us: u64, watch: WatchRequest) -> bool {
        self.tell_gateway_of(
            now_us,
            watch.character,
            LinkResponse {
                watches: vec![watch],
                ..LinkResponse::default()
            },
        )
    }
}
