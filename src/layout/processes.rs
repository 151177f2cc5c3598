//! The executor and the driver that one set of settings gives.

use super::Layout;
use crate::{
    Result,
    settings::{Conf, Settings},
};

#[derive(Clone, Debug)]
pub(crate) struct Processes {
    /// The executor's.
    pub settings: Settings,
    pub layout: Layout,
    pub driver: Layout,
    pub driver_cores: u32,
}

impl Processes {
    pub fn of(conf: &Conf) -> Result<Self> {
        let settings = Settings::resolve(conf)?;
        let layout = Layout::new(&settings)?;
        let driver = settings.of_driver(conf)?;
        Ok(Self { driver: Layout::new(&driver)?, driver_cores: driver.executor_cores, settings, layout })
    }
}
