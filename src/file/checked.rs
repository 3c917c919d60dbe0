//! Values whose shapes are checked as they are loaded, so that nothing panics later.

use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, de::Error};

use crate::error::Result;

pub(crate) trait Check {
    fn check(&self) -> Result<()>;
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub(crate) struct Checked<T>(pub T);

impl<T> Deref for Checked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<'de, T: Check + Deserialize<'de>> Deserialize<'de> for Checked<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let value = T::deserialize(input)?;
        value.check().map_err(D::Error::custom)?;
        Ok(Self(value))
    }
}
