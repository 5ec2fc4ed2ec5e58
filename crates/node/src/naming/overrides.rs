//! What operators and deploy scripts lay over instances, whichever protocol registered them.

use rollcall_access::{Action, Caller};
use rollcall_registry::services::{InstanceKey, Kind, Metadata, Override, ServiceKey};
use rollcall_store::{Outcome, Record, Transaction};

use super::tables::{StoredOverride, override_key};
use super::{Naming, NamingError, resource};

impl Naming {
    /// Makes `fields` the instance's whole override. The service has to exist, but not the instance.
    pub async fn replace_override(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        instance: InstanceKey,
        fields: Override,
    ) -> Result<(), NamingError> {
        caller.require(Action::Register, resource(service))?;
        self.catch_up_to_write().await?;
        self.existing(service, |_| ())?;
        self.edit_overrides(caller, service, &[instance], |_| Ok(fields.clone())).await
    }

    /// Edits the override of an instance that exists.
    pub async fn patch_override(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        instance: InstanceKey,
        patch: impl Fn(Override) -> Override,
    ) -> Result<(), NamingError> {
        let (found, _) = self.find_instances(caller, service, vec![instance.clone()]).await?;
        if found.is_empty() {
            return Err(NamingError::NoSuchInstance(instance));
        }
        self.edit_overrides(caller, service, &found, |before| Ok(patch(before))).await
    }

    /// Edits the overriding metadata of the `chosen` instances that exist, or of all if none is chosen.
    /// Returns those instances and their kind.
    pub async fn edit_override_metadata(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        chosen: Vec<InstanceKey>,
        edit: impl Fn(&Metadata) -> Metadata,
    ) -> Result<(Vec<InstanceKey>, Kind), NamingError> {
        let (found, kind) = self.find_instances(caller, service, chosen).await?;
        let edit = |before: Override| Ok(Override { metadata: edit(&before.metadata).within_limit()?, ..before });
        self.edit_overrides(caller, service, &found, edit).await?;
        Ok((found, kind))
    }

    async fn find_instances(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        mut chosen: Vec<InstanceKey>,
    ) -> Result<(Vec<InstanceKey>, Kind), NamingError> {
        caller.require(Action::Register, resource(service))?;
        self.catch_up_to_write().await?;
        let found = self.existing(service, |subject| {
            if chosen.is_empty() {
                chosen.extend(subject.records().iter().map(|record| record.item.key()));
            }
            chosen
                .retain(|key| subject.records_at(&key.address).iter().any(|record| record.item.cluster == key.cluster));
            chosen.sort_unstable();
            chosen.dedup();
            (chosen, subject.state.kind().unwrap_or(Kind::Ephemeral))
        });
        Ok(found.unwrap_or((Vec::new(), Kind::Ephemeral)))
    }

    /// All of them change in one commit, or none does.
    async fn edit_overrides(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        instances: &[InstanceKey],
        edit: impl Fn(Override) -> Result<Override, NamingError>,
    ) -> Result<(), NamingError> {
        let store = self.node.store();
        loop {
            let (mut transaction, mut last) = (Transaction::new(), None);
            for instance in instances {
                let key = override_key(service, instance);
                let before = store.load::<StoredOverride>(&key)?;
                transaction = transaction.require(StoredOverride::TABLE, &key, before.as_ref().map(|row| row.revision));
                let after = StoredOverride(edit(before.map(|row| row.record.0).unwrap_or_default())?);
                transaction = if after.0.is_empty() {
                    transaction.delete(StoredOverride::TABLE, &key)
                } else {
                    transaction.save(&key, &after)
                };
                last = Some((instance, after.0));
                if transaction.is_too_large() {
                    break;
                }
            }
            let what = match last {
                None => return Ok(()),
                Some((instance, after)) if instances.len() == 1 => format!("overrode {instance} with: {after}"),
                Some(_) => format!("changed the overriding metadata of {} instances", instances.len()),
            };
            if store.commit(transaction).await? != Outcome::Conflict {
                self.audit(caller, service, what);
                return Ok(());
            }
        }
    }
}
