//! The order in which a kernel is tried at sizes and on inputs.

mod bench;
mod case;
mod explain;
mod rivals;
mod scouts;
mod stagger;

use std::fmt::Write;
use std::sync::Arc;

pub(crate) use self::bench::Bench;
use self::case::{Case, Outcome};
pub(super) use self::rivals::{BaselineKey, Measured};
use self::scouts::Hired;
pub(super) use self::stagger::start_staggered;
use super::driver::protocol::{PythonRequest, Request, Trouble, TroubleKind};
use super::examination::Examination;
use super::fallback::Doer;
use super::fault::Fault;
use super::kind::Kind;
use super::runner::{Manner, Runner};
use super::signature::describe;
use super::sizes::{Change, Cost, Variant};
use super::stop::Stop;
use super::timing::{Repeats, UNSTEADY};
use super::trial::Trial;
use super::{Kernel, Ran, Verdict};
use crate::error::Error;
use crate::fixture::{Dims, Dtype};
use crate::text;

/// A trial of up to this many bytes can be checked again in a few milliseconds.
const SMALL_BYTES: usize = 32 << 20;

pub(super) struct Battery<'b, 'a> {
    pub examination: &'b Examination<'a>,
    pub kernel: &'b Kernel,
    pub runner: Runner<'b>,
    /// The same kernel with its warps out of step, until that has been tried.
    pub staggered: Option<Runner<'b>>,
    pub verdict: &'b mut Verdict,
    pub stated: Dims,
    /// The first trial that passed at each size.
    pub passed: Vec<Arc<Trial>>,
    /// The kinds that passed at the stated size, or at the size that stands in for it.
    right_kinds: Vec<Kind>,
    tried: Vec<Dims>,
    /// What it said when it first declined.
    refusal: Option<Trouble>,
    doer: Doer,
    /// Until the other sizes are checked.
    scouts: Option<Hired<'b, 'a>>,
}

impl<'b, 'a: 'b> Battery<'b, 'a> {
    pub(super) fn start(
        examination: &'b Examination<'a>,
        kernel: &'b Kernel,
        dtype: Option<Dtype>,
        verdict: &'b mut Verdict,
    ) -> Result<Self, Stop> {
        let judge = examination.judge;
        judge.report(&format!("building {}", kernel.name()));
        let runner = Runner::start(examination, judge.launch(kernel), dtype)?;
        verdict.ran = runner.started.ran;
        Ok(Self {
            stated: examination.source()?.stated().clone(),
            examination,
            kernel,
            runner,
            staggered: None,
            verdict,
            passed: Vec::new(),
            right_kinds: Vec::new(),
            tried: Vec::new(),
            refusal: None,
            doer: Doer::default(),
            scouts: None,
        })
    }

    /// Checks the problem as it is stated, as far as this machine can.
    pub(super) fn check_stated(&mut self) -> Result<(), Stop> {
        let stated = self.stated.clone();
        let cost = self.examination.cost(&stated)?;
        self.examination.sample(self.runner.form)?;
        let is_native = self.runner.started.ran == Ran::Native;
        let kinds: &[Kind] = if self.is_stated_small()?
            || self.is_fixed() && (is_native || cost.fits(Cost::SLOWLY_INTERPRETED))
        {
            Kind::ALL
        } else if !is_native {
            return self.rehearse();
        } else if cost.fits(Cost::LARGE) {
            &[Kind::Given, Kind::Signed]
        } else {
            &[Kind::Given]
        };
        if self.run(Case::stated(&stated, kinds))? == Outcome::Unanswered {
            let message = "at its stated size, the reference's result is mostly rounding error, so it is no answer";
            return Err(Stop::Skipped(Error::invalid(message)));
        }
        Ok(())
    }

    /// Checks all the rest.
    fn check_others(&mut self) -> Result<(), Stop> {
        let scouts = self.scouts.take();
        if let Some(scouts) = &scouts {
            scouts.announce_winners(&mut self.runner);
        }
        let stated = self.stated.clone();
        let mut base = Some(stated.clone());
        if !self.is_stated_small()? && !self.is_fixed() {
            base = self
                .check_reduced()
                .map_err(|stop| self.hold_against_stated(stop))?;
        }
        self.require_a_pass()?;
        self.check_doer()?;
        if !self.examination.judge.options.fixed_shapes {
            for changes in self
                .examination
                .spec()
                .into_iter()
                .flat_map(|spec| &spec.shapes)
            {
                let dims = self.examination.source()?.stated_with(changes)?;
                let kinds = [self.ordinary_kind(), Kind::Negative];
                self.run(Case::stated(&dims, &kinds))
                    .map_err(|stop| self.hold_against_stated(stop))?;
            }
        }
        if let Some(base) = base
            && !self.is_fixed()
        {
            self.check_variants(&base)
                .map_err(|stop| self.hold_against_stated(stop))?;
        }
        drop(scouts);
        self.check_repeats()?;
        if let Some(runner) = self.staggered.take() {
            self.check_staggered(runner)?;
        }
        self.add_notes();
        Ok(())
    }

    fn is_fixed(&self) -> bool {
        let examination = self.examination;
        examination.judge.options.fixed_shapes
            || examination.spec().is_some_and(|spec| spec.fixed_shapes)
    }

    fn budget(&self) -> Cost {
        match self.runner.started.ran {
            Ran::Native => Cost::NATIVE,
            _ => Cost::INTERPRETED,
        }
    }

    /// A fixture's own dims are meant for emulators too.
    fn is_stated_small(&self) -> Result<bool, Stop> {
        let examination = self.examination;
        Ok(examination.problem.as_fixture().is_some()
            || examination.cost(&self.stated)?.fits(self.budget()))
    }

    fn is_stated_checked(&self) -> bool {
        self.passed
            .iter()
            .any(|trial| trial.signature.dims == self.stated)
    }

    fn ordinary_kind(&self) -> Kind {
        if self.right_kinds.contains(&Kind::Signed) {
            Kind::Signed
        } else {
            Kind::Given
        }
    }

    /// Goes through the launches at a size that is too large to interpret, without running all of them.
    fn rehearse(&mut self) -> Result<(), Stop> {
        if !self.kernel.is_python() || self.runner.started.fills {
            return Ok(());
        }
        let _turn = self.examination.judge.machine.share();
        let request = PythonRequest::Rehearse { dims: &self.stated };
        let Err(Stop::Trouble(trouble)) = self.runner.driver().tell(&request) else {
            return Ok(());
        };
        match (trouble.kind, &trouble.check) {
            (TroubleKind::Rejected, _) => Err(Stop::Trouble(trouble)),
            (_, Some(check)) => Err(Fault {
                shape: describe(&self.stated),
                dims: self.stated.clone(),
                ..Fault::new(check, &trouble)
            }
            .into()),
            // Host code may need values, which tensors with no memory do not have.
            (TroubleKind::Raised | TroubleKind::Unrunnable, _) => {
                self.verdict.note(format!(
                    "its launches at the stated size were not checked: {trouble}"
                ));
                Ok(())
            }
            _ => self.restart(),
        }
    }

    /// Tries every kind of input at a smaller size that the kernel takes, and gives that size.
    fn check_reduced(&mut self) -> Result<Option<Dims>, Stop> {
        let stated = self.stated.clone();
        let sizes = self.examination.sizes(self.budget())?;
        // If the kernel insists on one of the sizes, such as a head's, the others can still be small.
        let mut names: Vec<_> = stated.keys().map(|name| Some(name.as_str())).collect();
        names.sort_by_key(|name| name.map(|name| stated[name]));
        names.insert(0, None);
        for kept in names {
            if let Some(dims) = sizes.reduced(&stated, kept)?
                && !self.tried.contains(&dims)
                && self.run(Case::other(&dims, Kind::ALL))? == Outcome::Passed
            {
                return Ok(Some(dims));
            }
        }
        // With no smaller size to be had, the stated one gets the other kinds of input, if they are affordable.
        let affordable = match self.runner.started.ran {
            Ran::Native => Cost::LARGE,
            _ => Cost::SLOWLY_INTERPRETED,
        };
        if self.examination.cost(&stated)?.fits(affordable) {
            self.run(Case::stated(&stated, Kind::ALL))?;
        }
        Ok(None)
    }

    fn require_a_pass(&self) -> Result<(), Stop> {
        if !self.passed.is_empty() {
            return Ok(());
        }
        let mut message = "the stated size is too large to interpret".to_owned();
        if let Some(refusal) = &self.refusal {
            _ = write!(
                message,
                ", and the kernel declined each smaller one: {refusal}"
            );
        }
        Err(Stop::Skipped(
            Error::limit(message).hint("use a GPU, or a smaller problem"),
        ))
    }

    fn check_doer(&mut self) -> Result<(), Stop> {
        let Some(fault) = self.doer.fault() else {
            return Ok(());
        };
        if !self.is_stated_checked() && self.runner.started.ran == Ran::Interpreted {
            // Leaving other sizes to torch is as good as declining them.
            let stated = self.stated.clone();
            self.doer = Doer::default();
            self.passed.clear();
            if self
                .examination
                .cost(&stated)?
                .fits(Cost::SLOWLY_INTERPRETED)
            {
                self.run(Case::stated(&stated, &[Kind::Given, Kind::Signed]))?;
                self.require_a_pass()?;
                return self.check_doer();
            }
            let message = format!(
                "the stated size is too large to interpret, and at smaller ones {}",
                fault.detail
            );
            return Err(Stop::Skipped(
                Error::limit(message).hint("use a GPU, or a smaller problem"),
            ));
        }
        Err(self.runner.blame(fault.into(), &self.passed[0]))
    }

    fn check_variants(&mut self, base: &Dims) -> Result<(), Stop> {
        let sizes = self.examination.sizes(self.budget())?;
        let ordinary = [self.ordinary_kind()];
        // Padding leaks into a result only where a block is partial.
        let padded = [self.ordinary_kind(), Kind::Negative];
        for Variant { dims, change } in sizes.variants(base)? {
            let kinds: &[Kind] = if change == Change::Odd {
                &padded
            } else {
                &ordinary
            };
            let is_tiny = change == Change::Tiny;
            if self.run_if_new(&dims, kinds, is_tiny)? == Outcome::Declined {
                // One refused size must not hide what the others would show.
                for single in sizes.one_at_a_time(base, &dims)? {
                    self.run_if_new(&single, kinds, is_tiny)?;
                }
            }
        }
        Ok(())
    }

    fn run_if_new(&mut self, dims: &Dims, kinds: &[Kind], is_tiny: bool) -> Result<Outcome, Stop> {
        if self.tried.contains(dims) {
            return Ok(Outcome::Unanswered);
        }
        self.run(Case {
            is_tiny,
            ..Case::other(dims, kinds)
        })
    }

    /// Adds to a fault at a size of our own whether the kernel is right at the problem's.
    fn hold_against_stated(&mut self, stop: Stop) -> Stop {
        let Stop::Wrong(mut fault) = stop else {
            return stop;
        };
        // If these inputs were never right at any size, the size is not what is wrong.
        let is_about_size = fault.inputs == Kind::Given || self.right_kinds.contains(&fault.inputs);
        if !is_about_size || fault.dims == self.stated {
            return Stop::Wrong(fault);
        }
        if self.has_stopped_working() {
            fault.explain("unsteady result", UNSTEADY);
            return Stop::Wrong(fault);
        }
        let stated = self.stated.clone();
        let is_affordable = self
            .examination
            .cost(&stated)
            .is_ok_and(|cost| cost.fits(Cost::SLOWLY_INTERPRETED));
        if !self.is_stated_checked() && is_affordable {
            let attempt = self
                .restart()
                .and_then(|()| self.run(Case::stated(&stated, &[Kind::Given])));
            if let Err(wrong @ Stop::Wrong(_)) = attempt {
                return wrong;
            }
        }
        if fault.check == "precision" && self.right_kinds.contains(&fault.inputs) {
            // A narrow step would have shown at the other size too.
            fault.precision = None;
            let hint = "such inputs passed at another size, so look at tails and padding, and then for an approximation";
            fault.hints = vec![hint.to_owned()];
        }
        let sizes = describe(&stated);
        if self.is_stated_checked() {
            fault.add(&format!("it is right at the stated size ({sizes})"));
        } else {
            fault.add(&format!("the stated size ({sizes}) was not run"));
        }
        // Nothing suggests that a kernel which has been right nowhere is right there.
        if !self.passed.is_empty() {
            let hint = "if you need no size but the stated one, pass `--fixed-shapes`";
            fault.hints.push(hint.to_owned());
        }
        Stop::Wrong(fault)
    }

    /// Whether a small trial that passed earlier now fails. It is then the calls that matter, and not the size.
    fn has_stopped_working(&mut self) -> bool {
        let Some(trial) = self.passed.iter().find(|trial| is_small(trial)).cloned() else {
            return false;
        };
        let _turn = self.examination.judge.machine.share();
        let tolerance = self.examination.tolerance(&trial).loosened();
        matches!(
            self.runner.check(&trial, &tolerance, Manner::Plain),
            Err(Stop::Wrong(_))
        )
    }

    /// Calls the kernel many times, as a benchmark would, and checks that it still does the work.
    fn check_repeats(&mut self) -> Result<(), Stop> {
        let is_native = self.runner.started.ran == Ran::Native;
        // Where each call is slow, the smallest case shows as much as any. Elsewhere, races need many blocks.
        let small = self.passed.iter().filter(|trial| is_small(trial));
        let chosen = match small.max_by_key(|trial| trial.bytes()) {
            Some(largest) if is_native => Some(largest),
            // At a size of one, a normalisation gives the same whatever its input, and a kept result would pass.
            _ => self.passed.iter().min_by_key(|trial| {
                let has_one = trial.signature.dims.values().any(|size| *size == 1);
                (has_one, trial.bytes())
            }),
        };
        let Some(trial) = chosen.cloned() else {
            return Ok(());
        };
        let _room = self.examination.reserve(&trial.signature.dims)?;
        let _turn = self.examination.judge.machine.share();
        self.runner.turn = self.turn_at(&trial.signature.dims);
        let tolerance = self.examination.tolerance(&trial).loosened();
        let result = self.runner.warm_up(&trial).and_then(|()| {
            Repeats::CHECK.run(|| self.runner.driver().tell(&Request::Repeat {}))?;
            self.runner.check_again(&trial, &tolerance)
        });
        result.map_err(|stop| self.fail(stop, &trial))?;
        self.runner.unload()
    }

    fn add_notes(&mut self) {
        if let Some(refusal) = &self.refusal {
            let count = self.verdict.declined_shapes.len();
            let first = describe(&self.verdict.declined_shapes[0]);
            let words = text::one_line(&refusal.to_string(), 200);
            self.verdict.note(format!(
                "it declined {count} other size(s), such as {first}: {words}"
            ));
        }
        if !self.is_stated_checked() {
            self.verdict.note(
                "the stated size is too large to interpret, so values were checked at smaller ones",
            );
        } else if self.tried.len() == 1 && !self.is_fixed() {
            self.verdict
                .note("only the problem's own shape was checked; for others, name its sizes at the top of its file, as in `rows = 128`");
        }
        if self.passed[0].traits.is_random {
            self.verdict
                .note("the reference draws random numbers, so both sides got the same seed");
        }
    }
}

fn is_small(trial: &Trial) -> bool {
    trial.bytes() <= SMALL_BYTES
}
