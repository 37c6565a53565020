//! Keeps bots off the ids of characters that are only in the store.

use super::{Api, unavailable};
use crate::Applicant;
use std::collections::BTreeSet;
use throng_rpc::is_bot_login;
use throng_rpc::v1::SpawnRequest;
use tonic::Status;

impl Api {
    /// Has a bot's last login cover every world, so that its ticket is refused if any holds a real character of its id.
    pub(super) async fn look_up_bot(&self, applicant: &mut Applicant) -> Result<(), Status> {
        if applicant.is_bot {
            let logins = self
                .store
                .last_logins(&[applicant.character])
                .await
                .map_err(unavailable)?;
            applicant.last_login = logins.into_iter().fold(applicant.last_login, u64::max);
        }
        Ok(())
    }

    /// Takes out the bots whose ids belong to stored characters, and returns those ids.
    pub(super) async fn leave_out_stored(
        &self,
        request: &mut SpawnRequest,
    ) -> Result<Vec<u64>, Status> {
        if !request.are_bots {
            return Ok(Vec::new());
        }
        let ids: Vec<_> = request.npcs.iter().map(|npc| npc.character_id).collect();
        let logins = self.store.last_logins(&ids).await.map_err(unavailable)?;
        let taken = ids
            .into_iter()
            .zip(logins)
            .filter(|&(_, login)| !is_bot_login(login));
        let taken: BTreeSet<_> = taken.map(|(id, _)| id).collect();
        request
            .npcs
            .retain(|npc| !taken.contains(&npc.character_id));
        Ok(taken.into_iter().collect())
    }
}
