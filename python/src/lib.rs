//! `spillcast._core`: hands the words of a command to `spillcast::cli::calls`, and its JSON back. All that a user sees
//! of it is in the Python files beside this folder.

mod errors;
mod open_file;
mod worker;

use std::{ffi::OsString, path::PathBuf, process::ExitCode, sync::Arc};

use pyo3::prelude::*;
use spillcast::{
    cli::{self, calls},
    files::{self, Locator},
    location::Input,
};

use open_file::OpenFile;

#[derive(FromPyObject)]
enum Source {
    /// A name, and a function that gives a function that reads.
    Open(String, Py<PyAny>),
    Path(PathBuf),
}

impl Source {
    fn locate(self, locator: &mut Locator) -> Input {
        match self {
            Self::Open(name, open) => Arc::new(OpenFile { name: files::shown(name), open }),
            Self::Path(path) => locator.locate(path),
        }
    }
}

#[pyclass(frozen)]
struct Subject(Arc<calls::Subject>);

#[pymethods]
impl Subject {
    #[new]
    fn new(py: Python<'_>, sources: Vec<Source>, is_list: bool, is_fleet: Option<bool>) -> PyResult<Self> {
        let mut locator = Locator::default();
        let inputs = sources.into_iter().map(|source| source.locate(&mut locator)).collect();
        Ok(Self(Arc::new(worker::run(py, move || calls::Subject::load(inputs, is_list, is_fleet))?)))
    }

    #[getter]
    fn name(&self, py: Python<'_>) -> PyResult<String> {
        let subject = self.0.clone();
        worker::run(py, move || Ok(subject.name().to_owned()))
    }

    #[getter]
    fn is_fleet(&self) -> bool {
        self.0.is_fleet()
    }

    fn save(&self, py: Python<'_>, path: PathBuf, update: bool, force: bool) -> PyResult<Vec<String>> {
        let subject = self.0.clone();
        worker::run(py, move || subject.save(&path, update, force))
    }

    #[getter]
    fn logs(&self) -> Vec<String> {
        self.0.logs()
    }

    fn ask(&self, py: Python<'_>, command: String, flags: Vec<String>) -> PyResult<Answer> {
        let subject = self.0.clone();
        Ok(Answer(Arc::new(worker::run(py, move || subject.ask(&command, &flags))?)))
    }
}

#[pyclass(frozen)]
struct Answer(Arc<calls::Answer>);

impl Answer {
    fn make<T: Send + 'static>(
        &self,
        py: Python<'_>,
        part: impl FnOnce(&calls::Answer) -> spillcast::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let answer = self.0.clone();
        worker::run(py, move || part(&answer))
    }
}

#[pymethods]
impl Answer {
    #[getter]
    fn json(&self) -> &str {
        &self.0.json
    }

    fn field(&self, key: &str) -> Option<&str> {
        self.0.field(key)
    }

    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.0.warnings.clone()
    }

    #[getter]
    fn breach(&self) -> Option<&str> {
        self.0.breach.as_deref()
    }

    fn text(&self, py: Python<'_>) -> PyResult<String> {
        self.make(py, calls::Answer::text)
    }

    fn csv(&self, py: Python<'_>, table: Option<String>) -> PyResult<String> {
        self.make(py, move |answer| answer.csv(table.as_deref()))
    }

    fn charts(&self, py: Python<'_>) -> PyResult<Vec<Chart>> {
        Ok(self.make(py, calls::Answer::charts)?.into_iter().map(Chart).collect())
    }

    fn html(&self, py: Python<'_>) -> PyResult<String> {
        self.make(py, calls::Answer::html)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.make(py, move |answer| answer.save(&path))
    }
}

#[pyclass(frozen)]
struct Chart(spillcast::report::chart::Chart);

#[pymethods]
impl Chart {
    #[getter]
    fn name(&self) -> &str {
        &self.0.name
    }

    #[getter]
    fn title(&self) -> &str {
        &self.0.title
    }

    #[getter]
    fn svg(&self) -> &str {
        &self.0.svg
    }

    fn png(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        py.detach(|| self.0.png()).map_err(|error| errors::raised(py, &error))
    }
}

#[pyfunction]
fn inspect(py: Python<'_>, source: Source) -> PyResult<Answer> {
    let log = source.locate(&mut Locator::default());
    Ok(Answer(Arc::new(worker::run(py, move || calls::inspect(&log))?)))
}

/// The `simulate` command.
#[pyfunction]
fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    let code = py.detach(|| cli::run(&arguments));
    (0..=u8::MAX).find(|number| ExitCode::from(*number) == code).unwrap_or(1)
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::{Answer, Chart, Subject, inspect, main};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
