//! Has a Triton kernel compiled for its other sizes while it is checked at the stated one.
//!
//! Triton compiles anew for most sizes, and that is most of the time that those checks take. A scout is one more driver
//! of the same kernel. It launches no Triton kernel, and only fills the cache that the two share. The checks stay in one
//! process and in their order, since a kernel may keep something from one call to the next. Whatever goes wrong in a
//! scout only ends that scout.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::Battery;
use crate::fixture::Dims;
use crate::process::Cancellation;
use crate::verify::Kernel;
use crate::verify::backend::{Errand, Launch};
use crate::verify::driver::protocol::{PythonRequest, Request, TroubleKind};
use crate::verify::examination::Examination;
use crate::verify::kind::Kind;
use crate::verify::problem::Form;
use crate::verify::runner::Runner;
use crate::verify::sizes::Cost;
use crate::verify::stop::Stop;
use crate::verify::turns::side_by_side;

/// A kernel's other sizes come to about this many builds. Each scout costs a context on the GPU.
const MOST_SCOUTS: usize = 4;
/// A call of a scout's that takes this long, compiling aside, is waiting for a launch that was left out.
const CALL_LIMIT: Duration = Duration::from_secs(5);

pub(in crate::verify) struct Scouts<'s, 'a> {
    examination: &'s Examination<'a>,
    kernel: &'s Kernel,
    form: Form,
    /// The autotune configurations that won at the stated size, which the other sizes use too.
    winners: OnceLock<Vec<String>>,
    dismissal: Cancellation,
}

/// A battery's hold on its scouts. They end when this is dropped.
pub(super) struct Hired<'s, 'a>(Arc<Scouts<'s, 'a>>);

impl<'b, 'a: 'b> Battery<'b, 'a> {
    /// The scouts, for a thread of their own to run. Nothing if they would have nothing to compile.
    pub(in crate::verify) fn hire_scouts(&mut self) -> Option<Arc<Scouts<'b, 'a>>> {
        let started = &self.runner.started;
        let has_other_sizes = !self.is_fixed() && !self.stated.is_empty();
        if !(started.is_on_gpu && started.compiles_triton && has_other_sizes) {
            return None;
        }
        let scouts = Arc::new(Scouts {
            examination: self.examination,
            kernel: self.kernel,
            form: self.runner.form,
            winners: OnceLock::new(),
            dismissal: Cancellation::default(),
        });
        self.scouts = Some(Hired(Arc::clone(&scouts)));
        Some(scouts)
    }
}

impl Hired<'_, '_> {
    pub(super) fn announce_winners(&self, runner: &mut Runner) {
        // If the driver is in trouble, the next check will meet that too.
        let winners = runner.driver().ask(&PythonRequest::ListWinners {});
        _ = self.0.winners.set(winners.unwrap_or_default());
    }
}

impl Drop for Hired<'_, '_> {
    fn drop(&mut self) {
        self.0.dismissal.cancel();
        // This wakes those that still wait for the winners.
        _ = self.0.winners.set(Vec::new());
    }
}

impl Scouts<'_, '_> {
    /// Shares the sizes among as many scouts as there are idle cores for, and waits for them.
    pub(in crate::verify) fn run(&self) {
        let machine = &self.examination.judge.machine;
        let seats: Vec<_> = (0..MOST_SCOUTS)
            .map_while(|_| machine.spare_seat())
            .collect();
        let firsts: Vec<_> = (0..seats.len()).collect();
        side_by_side(&firsts, |&first| self.scout(first, seats.len()));
    }

    /// Takes every `step`th size, from the `first` on.
    fn scout(&self, first: usize, step: usize) -> Result<(), Stop> {
        let launch = Launch {
            errand: Errand::Scout,
            ..self.examination.judge.launch(self.kernel)
        };
        let mut runner = Runner::start(self.examination, launch, self.form.dtype)?;
        runner.driver().dismissal = self.dismissal.clone();
        runner.driver().timeout = CALL_LIMIT;
        // An autotuner is to take one configuration, and not to tune.
        runner.turn = Some(0);
        let shapes: Vec<_> = self
            .shapes()?
            .into_iter()
            .skip(first)
            .step_by(step)
            .collect();
        // With an autotuner this builds the wrong configuration, but also the launcher that all of them share.
        self.compile(&mut runner, &shapes, &[])?;
        let winners = self.winners.wait();
        if winners.is_empty() {
            return Ok(());
        }
        self.compile(&mut runner, &shapes, winners)
    }

    fn shapes(&self) -> Result<Vec<Dims>, Stop> {
        let stated = self.examination.source()?.stated();
        let sizes = self.examination.sizes(Cost::NATIVE)?;
        let Some(base) = sizes.reduced(stated, None)? else {
            return Ok(Vec::new());
        };
        let mut shapes = vec![base.clone()];
        shapes.extend(
            sizes
                .variants(&base)?
                .into_iter()
                .map(|variant| variant.dims),
        );
        shapes.retain(|dims| dims != stated);
        Ok(shapes)
    }

    fn compile(
        &self,
        runner: &mut Runner,
        shapes: &[Dims],
        winners: &[String],
    ) -> Result<(), Stop> {
        runner.driver().tell(&PythonRequest::Scout { winners })?;
        for dims in shapes {
            self.dismissal.check()?;
            let _room = self.examination.reserve(dims)?;
            let _turn = self.examination.judge.machine.share();
            let Some(trial) = self.examination.trial(self.form, dims, Kind::Signed)? else {
                continue;
            };
            let called = runner
                .load(&trial)
                .and_then(|()| runner.driver().tell(&Request::Repeat {}));
            match called {
                // A kernel may decline one size and take the next.
                Err(Stop::Trouble(trouble))
                    if matches!(trouble.kind, TroubleKind::Raised | TroubleKind::Rejected) => {}
                other => other?,
            }
        }
        Ok(())
    }
}
