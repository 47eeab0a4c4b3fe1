//! A PyTorch problem as a source of trials. Python draws the inputs and runs the reference, on the GPU if there is one,
//! in a process that no candidate shares.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use clap::ValueEnum;
use serde::Deserialize;

use super::{Draw, Drawn, PythonProblem, Source};
use crate::error::{Error, Result};
use crate::fixture::{Dims, Dtype, FixtureSpec};
use crate::text;
use crate::verify::answer::{Axis, Choice, Leeway, Reference, Target, uncertainty};
use crate::verify::backend::Errand;
use crate::verify::driver::Driver;
use crate::verify::driver::protocol::{PythonRequest, TroubleKind};
use crate::verify::kind::Kind;
use crate::verify::machine::Machine;
use crate::verify::memo::Memo;
use crate::verify::signature::{Region, Role, Signature, Slot};
use crate::verify::sizes::{Cost, Resizable};
use crate::verify::stop::Stop;
use crate::verify::tensor::{Layout, Tensor};
use crate::verify::trial::{Profile, Traits};

/// The operators for which minus infinity is an ordinary input, as a mask leaves it.
const TAKE_MINUS_INFINITY: [&str; 4] = ["_softmax", "_safe_softmax", "_log_softmax", "logsumexp"];

pub(super) struct PythonSource<'a> {
    machine: &'a Machine,
    problem: &'a PythonProblem,
    timeout: Duration,
    stated: Dims,
    has_backward: bool,
    /// Nothing after a crash, until it is needed again.
    driver: Mutex<Option<Driver<'a>>>,
    costs: Memo<Dims, Option<Cost>>,
}

#[derive(Deserialize)]
struct Loaded {
    dims: Dims,
    has_backward: bool,
}

/// What the driver holds after a draw. Each tensor is in the buffer of that number.
#[derive(Deserialize)]
struct Offer {
    regions: Vec<OfferedRegion>,
    slots: Vec<Slot>,
    template: String,
    expected: Vec<OfferedAnswer>,
    #[serde(flatten)]
    traits: Traits,
}

#[derive(Deserialize)]
struct OfferedRegion {
    role: Role,
    dtype: Dtype,
    elements: usize,
    buffer: usize,
}

#[derive(Deserialize)]
struct OfferedAnswer {
    name: String,
    target: Target,
    #[serde(flatten)]
    layout: Layout,
    exact: usize,
    exact_dtype: Dtype,
    rounded: usize,
    leeway: Option<OfferedLeeway>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum OfferedLeeway {
    Bounds {
        low: usize,
        high: usize,
    },
    Choice {
        keys: usize,
        length: usize,
        axis: Axis,
        is_ordered: bool,
        slack: f64,
    },
    Unordered(Axis),
}

impl<'a> PythonSource<'a> {
    pub(super) fn new(
        machine: &'a Machine,
        problem: &'a PythonProblem,
        timeout: Duration,
    ) -> Result<Self, Stop> {
        let (driver, loaded) = start(machine, problem, timeout)?;
        let mut source = Self {
            machine,
            problem,
            timeout,
            stated: loaded.dims,
            has_backward: loaded.has_backward,
            driver: Mutex::new(Some(driver)),
            costs: Memo::default(),
        };
        if let Some(spec) = source.spec() {
            source.stated = source.stated_with(&spec.dims)?;
        }
        Ok(source)
    }

    fn spec(&self) -> Option<&'a FixtureSpec> {
        Some(&self.problem.fixture.as_ref()?.spec)
    }

    /// The driver, for this thread alone.
    fn driver(&self) -> Result<MutexGuard<'_, Option<Driver<'a>>>, Stop> {
        let mut driver = self.driver.lock().unwrap_or_else(PoisonError::into_inner);
        if driver.is_none() {
            *driver = Some(start(self.machine, self.problem, self.timeout)?.0);
        }
        Ok(driver)
    }

    fn with_driver<T>(&self, work: impl FnOnce(&mut Driver) -> Result<T, Stop>) -> Result<T, Stop> {
        let mut guard = self.driver()?;
        let mut driver = guard
            .take()
            .ok_or_else(|| Error::internal("the driver is gone"))?;
        let result = work(&mut driver);
        // An assertion on the GPU, as inputs outside an operator's domain can set off, ruins the process.
        let is_usable = match &result {
            Ok(_) => true,
            Err(Stop::Trouble(trouble)) => trouble.kind == TroubleKind::Raised,
            Err(_) => false,
        };
        if is_usable {
            *guard = Some(driver);
        }
        result
    }
}

impl Resizable for PythonSource<'_> {
    fn stated(&self) -> &Dims {
        &self.stated
    }

    fn multiple(&self, dim: &str) -> u64 {
        self.problem
            .fixture
            .as_ref()
            .map_or(1, |fixture| fixture.multiple(dim))
    }

    fn cost(&self, dims: &Dims) -> Result<Option<Cost>> {
        let measure = || self.with_driver(|driver| driver.ask(&PythonRequest::Measure { dims }));
        let cost = self.costs.get(dims.clone(), measure);
        cost.map_err(Stop::into_error)
    }
}

impl Source for PythonSource<'_> {
    fn draw(&self, draw: &Draw) -> Result<Option<Drawn>, Stop> {
        let is_large = self
            .cost(draw.dims)?
            .is_some_and(|cost| !cost.fits(Cost::LARGE));
        let drawn = self.with_driver(|driver| {
            let offer = driver.ask(&PythonRequest::Draw {
                dims: draw.dims,
                dtype: draw.form.dtype,
                recipe: draw.recipe,
                seed: draw.seed,
                slack: slack_by_type(),
                has_backward: draw.form.has_backward,
            })?;
            let drawn = fetch(driver, draw.dims, offer)?;
            driver.tell(&PythonRequest::Release { is_large })?;
            Ok(drawn)
        });
        let is_own = draw.kind == Kind::Given && *draw.dims == self.stated;
        match drawn {
            Ok(mut drawn) => {
                if let Some(flops) = self.spec().and_then(|spec| spec.flops.as_ref()) {
                    drawn.traits.profile.flops = flops.at(draw.dims)?;
                }
                Ok(Some(drawn))
            }
            // Other sizes and other values are our idea, and the problem is free to refuse them.
            Err(Stop::Trouble(trouble)) if !is_own && trouble.kind != TroubleKind::OutOfMemory => {
                Ok(None)
            }
            Err(stop) => Err(blame_problem(stop)),
        }
    }

    fn takes(&self, kind: Kind, given: &Profile) -> bool {
        let first = given.operators.first();
        kind != Kind::Masked
            || first.is_some_and(|name| TAKE_MINUS_INFINITY.contains(&name.as_str()))
    }

    fn has_backward(&self) -> bool {
        self.has_backward
    }
}

fn start<'a>(
    machine: &'a Machine,
    problem: &PythonProblem,
    timeout: Duration,
) -> Result<(Driver<'a>, Loaded), Stop> {
    let worker = machine.python().map_err(Stop::Skipped)?;
    let file = problem.user_file()?;
    let mut driver = worker.fork(machine, Errand::Reference, &[&file], timeout)?;
    let request = PythonRequest::LoadProblem {
        problem: &file,
        has_gpu: worker.abilities.gpu,
    };
    let loaded = driver.ask(&request).map_err(blame_problem)?;
    Ok((driver, loaded))
}

/// Trouble in the problem's own code is never a verdict on a kernel.
fn blame_problem(stop: Stop) -> Stop {
    let Stop::Trouble(trouble) = stop else {
        return stop;
    };
    let error = match trouble.kind {
        TroubleKind::OutOfMemory => {
            let message = format!(
                "the reference ran out of memory: {}",
                text::one_line(&trouble.message, 300)
            );
            return Stop::Skipped(
                Error::limit(message).hint("use a larger or a less busy machine"),
            );
        }
        TroubleKind::Incomplete => Error::invalid(format!("the problem {}", trouble.message)).hint(
            "it needs the function that `FILE:FUNCTION` names, or else `Model`, and its arguments, \
             as in `def get_inputs(): return [torch.randn(rows, cols)]`",
        ),
        TroubleKind::Missing => {
            Error::tool(&trouble).hint("install it, or set `SKILLS_PYTHON` to a Python that has it")
        }
        _ => Error::invalid(format!("the problem is broken: {trouble}"))
            .hint("check that its reference runs on its own inputs"),
    };
    Stop::Broken(error)
}

fn slack_by_type() -> BTreeMap<String, f64> {
    let mut slack = BTreeMap::new();
    // A value in eight bits is the result of quantising, and is exact as it stands.
    for dtype in Dtype::value_variants()
        .iter()
        .filter(|dtype| dtype.is_float() && dtype.bits() > 8)
    {
        // Allowances in sixteen bits are several whole steps, which would blur every edge.
        let size = if dtype.bits() == 16 {
            dtype.epsilon()
        } else {
            uncertainty(*dtype)
        };
        slack.insert(dtype.to_string(), size);
    }
    slack
}

fn fetch(driver: &mut Driver, dims: &Dims, offer: Offer) -> Result<Drawn, Stop> {
    let mut signature = Signature {
        dims: dims.clone(),
        regions: Vec::new(),
        slots: offer.slots,
        template: Some(offer.template),
    };
    let mut contents = Vec::new();
    for (index, region) in offer.regions.iter().enumerate() {
        let update = Target::Update { region: index };
        signature.regions.push(Region {
            role: region.role,
            dtype: region.dtype,
            bytes: region.dtype.bytes(region.elements),
            is_written: offer.expected.iter().any(|answer| answer.target == update),
        });
        contents.push(take(driver, region.buffer, signature.layout_of(index))?);
    }
    let mut references = Vec::new();
    for answer in offer.expected {
        let layout = match answer.target {
            Target::Update { region } => signature.layout_of(region),
            _ => answer.layout,
        };
        references.push(Reference {
            name: answer.name,
            target: answer.target,
            exact: take(driver, answer.exact, layout.with_dtype(answer.exact_dtype))?,
            leeway: fetch_leeway(driver, answer.leeway, &layout)?,
            rounded: take(driver, answer.rounded, layout)?,
        });
    }
    Ok(Drawn {
        signature,
        contents,
        references,
        traits: offer.traits,
    })
}

fn fetch_leeway(
    driver: &mut Driver,
    offered: Option<OfferedLeeway>,
    layout: &Layout,
) -> Result<Leeway, Stop> {
    Ok(match offered {
        None => Leeway::None,
        Some(OfferedLeeway::Unordered(axis)) => Leeway::Unordered(axis),
        Some(OfferedLeeway::Bounds { low, high }) => Leeway::Bounds {
            low: take(driver, low, layout.with_dtype(Dtype::F64))?,
            high: take(driver, high, layout.with_dtype(Dtype::F64))?,
        },
        Some(OfferedLeeway::Choice {
            keys,
            length,
            axis,
            is_ordered,
            slack,
        }) => {
            let count = layout.elements() / axis.count * length;
            Leeway::Choice(Choice {
                keys: take(driver, keys, Layout::flat(Dtype::F64, count))?,
                length,
                axis,
                is_ordered,
                slack,
            })
        }
    })
}

fn take(driver: &mut Driver, buffer: usize, layout: Layout) -> Result<Tensor, Stop> {
    driver.download(buffer, 0, layout.dtype, layout)
}
