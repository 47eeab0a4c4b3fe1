//! What the judge asks of a driver, and what a driver can answer. Each is one line of JSON.
//!
//! The C driver reads only a request's verb and then its numbers, so the order of those fields is part of the format.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::fixture::{Dims, Dtype};
use crate::verify::backend::vulkan::Dispatch;
use crate::verify::kernel::Purpose;
use crate::verify::kind::Recipe;
use crate::verify::signature::Signature;
use crate::verify::tensor::Layout;
use crate::verify::trial::Profile;

/// Two bytes that, repeated, are NaN in every float type. Each use has its own, so that a NaN which is read from one
/// band and written to another still shows.
pub(in crate::verify) type Pattern = u16;
pub(in crate::verify) const INPUT_BAND: Pattern = 0x7FF1;
/// A signalling NaN, which any arithmetic changes; a quiet one would come through `y[n] /= total` as it was.
pub(in crate::verify) const OUTPUT_BAND: Pattern = 0x7F83;
pub(in crate::verify) const POISON: Pattern = 0x7FF5;

/// What the driver of any kernel can do.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::verify) enum Request {
    /// Frees the buffers, and makes new ones.
    Allocate {
        lengths: Vec<usize>,
    },
    /// Copies from the window.
    Write(Transfer),
    /// Copies to the window.
    Read(Transfer),
    Fill {
        #[serde(flatten)]
        span: Span,
        pattern: Pattern,
    },
    BindFunction {
        count: usize,
        pointers: Vec<Pointer>,
        dims: Vec<u64>,
    },
    BindShader {
        passes: Vec<Dispatch>,
        width: usize,
    },
    /// Keeps the caller's stream on the GPU busy, and returns at once.
    Delay {
        cycles: u64,
    },
    /// Calls the kernel, and answers with [`Observed`]. Only Python has a use for the fields.
    Call {
        bands: Bands,
        traces: bool,
        turn: Option<usize>,
    },
    /// Calls the kernel with nothing watching.
    Repeat {},
    /// Answers with a [`Sample`].
    Time(TimedCall),
    /// On a GPU, after `Time`: answers with each launch of such a call.
    Trace(TimedCall),
    /// On a GPU: calls the kernel twice, with a profiler that is around the driver switched on the second time.
    Profile {
        is_backward: bool,
    },
    DescribeGpu {},
}

/// Clears `flush_bytes` on a GPU some times over, and calls the kernel.
#[derive(Debug, Serialize, Deserialize)]
pub(in crate::verify) struct TimedCall {
    pub flush_bytes: usize,
    pub flushes: usize,
    pub is_backward: bool,
}

/// What only Python's drivers can do.
#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::verify) enum PythonRequest<'a> {
    LoadKernel(&'a KernelToLoad),
    BindPython {
        signature: &'a Signature,
        width: usize,
        /// Gives a model the reference's parameters even where it made others.
        overwrites: bool,
        /// Which of an autotuner's configurations to use. With none, it tunes.
        turn: Option<usize>,
    },
    Rehearse {
        dims: &'a Dims,
    },
    /// On the stand-in: has the launches of a call at `dims`, or else on what is bound, assembled for a GPU.
    Assemble {
        dims: Option<&'a Dims>,
    },
    /// Answers with a clause for each autotuner that had a choice in the last call.
    ListConfigurations {},
    /// Answers with the autotune configurations that have won, in words that only `Scout` reads.
    ListWinners {},
    /// From now on, Triton's kernels are compiled and not launched. Autotuners take the winners.
    Scout {
        winners: &'a [String],
    },
    /// Answers with the file of each module that has been imported.
    ListModules {},
    LoadProblem {
        problem: &'a UserFile,
        has_gpu: bool,
    },
    Measure {
        dims: &'a Dims,
    },
    Draw {
        dims: &'a Dims,
        dtype: Option<Dtype>,
        recipe: Recipe,
        seed: u64,
        /// For each float type, how uncertain a value that was computed in it is.
        slack: BTreeMap<String, f64>,
        has_backward: bool,
    },
    Release {
        is_large: bool,
    },
}

#[derive(Debug, Clone, Serialize)]
pub(in crate::verify) struct KernelToLoad {
    pub kernel: UserFile,
    pub problem: Option<UserFile>,
    pub role: Purpose,
    pub device: &'static str,
    pub nvcc: Option<String>,
    pub ascend_python: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub(in crate::verify) struct UserFile {
    pub name: String,
    pub path: String,
    pub text: String,
    pub entry: Option<String>,
}

/// Some of a buffer's bytes.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(in crate::verify) struct Span {
    pub buffer: usize,
    pub offset: usize,
    pub length: usize,
}

/// A span, and where in the window its copy lies.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(in crate::verify) struct Transfer {
    #[serde(flatten)]
    pub span: Span,
    pub place: usize,
}

impl Transfer {
    pub(in crate::verify) fn in_window(self) -> Range<usize> {
        self.place..self.place + self.span.length
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::verify) struct Pointer {
    pub buffer: usize,
    pub offset: usize,
    /// One for the workspace, which a function may leave out.
    pub is_optional: u8,
}

/// How to guard the tensors that a kernel makes for itself.
#[derive(Debug, Serialize, Deserialize)]
pub(in crate::verify) struct Bands {
    pub width: usize,
    pub pattern: Pattern,
    pub poison: Pattern,
    pub budget: usize,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::verify) enum Reply<T> {
    Done(T),
    Trouble(Trouble),
    /// What follows is a compiler's time, and not the kernel's.
    Compiling,
    /// The kernel's time starts again.
    Running,
    /// It waits for a line with the folder in which to build extensions.
    WantsBuilds,
}

/// Why a request was not done.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::verify) struct Trouble {
    pub kind: TroubleKind,
    pub message: String,
    /// For a violation, the name of the check.
    pub check: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::verify) enum TroubleKind {
    /// An exception, after which the driver can go on.
    Raised,
    /// The kernel stopped itself, and its process is of no more use.
    Trapped,
    /// The GPU reported an error.
    Crashed,
    /// The process is gone. The message says how, as the rest of a sentence.
    Ended,
    TimedOut,
    /// A compiler refused it.
    Rejected,
    /// The file lacks what the judge calls.
    Incomplete,
    /// It needs a module or a device that is not here.
    Missing,
    LacksNvcc,
    OutOfMemory,
    /// It builds, and its results cannot be had or trusted here.
    Unrunnable,
    /// The driver itself saw it break a rule.
    Violation,
}

/// What a driver saw during one call. Only Python sees most of it.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "each is a separate observation"
)]
pub(in crate::verify) struct Observed {
    /// An output changed after the caller's stream was done.
    pub is_late: bool,
    pub has_late_thread: bool,
    /// A result lies in the memory of the last call's.
    pub reuses_result: bool,
    pub has_interpreted: bool,
    /// A harmless slip that the stand-in has seen, in this call or an earlier one.
    pub note: Option<String>,
    pub results: Vec<Returned>,
    /// By slot. A parameter that the kernel keeps in another form has none.
    pub gradients: BTreeMap<usize, Returned>,
    pub allocations: Vec<Allocation>,
    /// The buffer with the two bands of each allocation.
    pub bands: usize,
    pub profile: Profile,
    /// If the call was traced.
    pub own_part: Option<Part>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::verify) enum Returned {
    Tensor {
        layout: Layout,
        buffer: usize,
    },
    /// The name of its class.
    Other(String),
}

#[derive(Debug, Deserialize)]
pub(in crate::verify) struct Allocation {
    pub bytes: usize,
    pub description: String,
}

/// What a kernel's own code had to do with its results.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::verify) enum Part {
    None,
    Copied,
    Computed,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(in crate::verify) struct Sample {
    pub milliseconds: f64,
    /// On a GPU: what the flushes before the call took.
    pub flush_milliseconds: Option<f64>,
}
