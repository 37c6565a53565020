//! Converts a director's questions to zone hosts, and their answers.

use super::fields::{list, micros_or_zero, optional_time, or_default};
use crate::generated::cluster::v1 as wire;
use throng_domain::messages::{
    CorrectionRecord, Inspection, PathRecord, PoseAnswer, PoseQuery, PoseSample, ZoneSurvey,
};
use throng_domain::{CharacterId, WorldId, WorldTime};

impl From<PoseQuery> for wire::LocateRequest {
    fn from(query: PoseQuery) -> Self {
        Self {
            characters: query.characters.iter().map(|id| id.0).collect(),
            world: query.world.0,
            min: query.area.map(|[min, _]| min.into()),
            max: query.area.map(|[_, max]| max.into()),
            time_us: micros_or_zero(query.time),
            omits_attributes: query.omits_attributes,
        }
    }
}

impl From<wire::LocateRequest> for PoseQuery {
    fn from(message: wire::LocateRequest) -> Self {
        let corners = message.min.zip(message.max);
        Self {
            characters: message.characters.into_iter().map(CharacterId).collect(),
            world: WorldId(message.world),
            area: corners.map(|(min, max)| [min.to_array(), max.to_array()]),
            time: optional_time(message.time_us),
            omits_attributes: message.omits_attributes,
        }
    }
}

impl From<ZoneSurvey> for wire::ZoneSurvey {
    fn from(survey: ZoneSurvey) -> Self {
        Self {
            zone: Some(survey.zone.into()),
            busy_us_per_s: survey.busy_us_per_s,
            characters: survey.characters.iter().map(|(id, _)| id.0).collect(),
            feet_cm: survey
                .characters
                .iter()
                .flat_map(|&(_, feet_cm)| feet_cm)
                .collect(),
        }
    }
}

impl From<wire::ZoneSurvey> for ZoneSurvey {
    fn from(message: wire::ZoneSurvey) -> Self {
        let ids = message.characters.into_iter().map(CharacterId);
        let (feet_cm, _) = message.feet_cm.as_chunks();
        Self {
            zone: or_default(message.zone),
            busy_us_per_s: message.busy_us_per_s,
            characters: ids.zip(feet_cm.iter().copied()).collect(),
        }
    }
}

impl From<PoseAnswer> for wire::LocateResponse {
    fn from(answer: PoseAnswer) -> Self {
        Self {
            samples: list(answer.samples),
            stale_samples: list(answer.stale_samples),
        }
    }
}

impl From<wire::LocateResponse> for PoseAnswer {
    fn from(message: wire::LocateResponse) -> Self {
        Self {
            samples: list(message.samples),
            stale_samples: list(message.stale_samples),
        }
    }
}

impl From<PoseSample> for wire::PoseSample {
    fn from(sample: PoseSample) -> Self {
        Self {
            ghost: Some(sample.ghost.into()),
            source: Some(sample.source.into()),
            published_at_us: sample.published_at.as_micros(),
        }
    }
}

impl From<wire::PoseSample> for PoseSample {
    fn from(message: wire::PoseSample) -> Self {
        Self {
            ghost: or_default(message.ghost),
            source: or_default(message.source),
            published_at: WorldTime::from_micros(message.published_at_us),
        }
    }
}

impl From<Inspection> for wire::InspectResponse {
    fn from(inspection: Inspection) -> Self {
        Self {
            ghost: inspection.ghost.map(Into::into),
            zone: inspection.zone.map(Into::into),
            link: inspection.link.map(Into::into),
            corrections: list(inspection.corrections),
            spans: list(inspection.spans),
            path: inspection.path.map(|path| wire::NpcPath {
                points: list(path.points),
                reason: path.reason,
            }),
        }
    }
}

impl From<wire::InspectResponse> for Inspection {
    fn from(message: wire::InspectResponse) -> Self {
        Self {
            ghost: message.ghost.map(Into::into),
            zone: message.zone.map(Into::into),
            link: message.link.map(Into::into),
            corrections: list(message.corrections),
            spans: list(message.spans),
            path: message.path.map(|path| PathRecord {
                points: path.points.into_iter().map(|it| it.to_array()).collect(),
                reason: path.reason,
            }),
        }
    }
}

impl From<CorrectionRecord> for wire::Correction {
    fn from(correction: CorrectionRecord) -> Self {
        Self {
            time_us: correction.time.as_micros(),
            reason: correction.reason,
            explanation: correction.explanation,
            from: Some(correction.from.into()),
            to: Some(correction.to.into()),
            replay: correction.replay,
        }
    }
}

impl From<wire::Correction> for CorrectionRecord {
    fn from(message: wire::Correction) -> Self {
        Self {
            time: WorldTime::from_micros(message.time_us),
            reason: message.reason,
            explanation: message.explanation,
            from: message.from.unwrap_or_default().to_array(),
            to: message.to.unwrap_or_default().to_array(),
            replay: message.replay,
        }
    }
}
