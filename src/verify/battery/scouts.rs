//! Has a Triton kernel compiled for its other sizes while it is checked at the stated one.
//!
//! Triton compiles anew for most sizes, and that is most of the time that those checks take. A scout is one more driver
//! of the same kernel. It launches nothing, and only fills the cache that the two share. The checks stay in one process
//! and in their order, since a kernel may keep something from one call to the next. No verdict depends on a scout.

use std::sync::{Arc, OnceLock};

use crate::fixture::Dims;
use crate::process::Cancellation;
use crate::verify::Kernel;
use crate::verify::backend::{Errand, Launch};
use crate::verify::driver::protocol::{PythonRequest, Request};
use crate::verify::examination::Examination;
use crate::verify::kind::Kind;
use crate::verify::problem::Form;
use crate::verify::runner::Runner;
use crate::verify::sizes::Cost;
use crate::verify::stop::Stop;
use crate::verify::turns::side_by_side;

/// A kernel's other sizes come to about this many builds. Each scout costs a context on the GPU.
const MOST_SCOUTS: usize = 4;

/// What a kernel's own driver tells its scouts. They end when this is dropped.
#[derive(Default)]
pub(in crate::verify) struct Orders(Arc<Board>);

#[derive(Default)]
struct Board {
    /// The autotune configurations that won at the stated size, which the other sizes use too.
    winners: OnceLock<Vec<String>>,
    dismissal: Cancellation,
}

pub(in crate::verify) struct Scouts<'s, 'a> {
    examination: &'s Examination<'a>,
    kernel: &'s Kernel,
    form: Form,
    board: Arc<Board>,
}

impl Orders {
    /// Nothing if Triton compiles nothing for this kernel.
    pub(in crate::verify) fn scouts<'s, 'a>(
        &self,
        examination: &'s Examination<'a>,
        kernel: &'s Kernel,
        runner: &Runner,
    ) -> Option<Scouts<'s, 'a>> {
        if !runner.started.is_on_gpu || !runner.started.compiles_triton {
            return None;
        }
        Some(Scouts {
            examination,
            kernel,
            form: runner.form,
            board: Arc::clone(&self.0),
        })
    }

    pub(super) fn announce_winners(&self, runner: &mut Runner) -> Result<(), Stop> {
        if runner.started.compiles_triton {
            let winners = runner.driver().ask(&PythonRequest::ListWinners {})?;
            _ = self.0.winners.set(winners);
        }
        Ok(())
    }

    pub(super) fn dismiss(&self) {
        self.0.dismissal.cancel();
        _ = self.0.winners.set(Vec::new());
    }
}

impl Drop for Orders {
    fn drop(&mut self) {
        self.dismiss();
    }
}

impl Scouts<'_, '_> {
    /// Shares the sizes among as many scouts as there are idle cores for, and waits for them.
    pub(in crate::verify) fn run(self) {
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
        runner.driver().dismissal = self.board.dismissal.clone();
        runner.turn = Some(0);
        let shapes: Vec<_> = self
            .shapes()?
            .into_iter()
            .skip(first)
            .step_by(step)
            .collect();
        // With an autotuner this builds the wrong configuration, but also the launcher that all of them share.
        self.compile(&mut runner, &shapes, &[])?;
        let winners = self.board.winners.wait();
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
            self.board.dismissal.check()?;
            let _room = self.examination.reserve(dims)?;
            let _turn = self.examination.judge.machine.share();
            if let Some(trial) = self.examination.trial(self.form, dims, Kind::Signed)? {
                // A kernel may decline one size and take the next.
                _ = runner
                    .load(&trial)
                    .and_then(|()| runner.driver().tell(&Request::Repeat {}));
            }
        }
        Ok(())
    }
}
