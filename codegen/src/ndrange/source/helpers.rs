//! The functions and macros that `file.cl.tera` defines for the kernels that call them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Formula;
use super::shuffles::{self, Shuffle};
use crate::ir::{Binary, Border, Op, ScalarType, Unary, Weights};
use crate::opencl::{Code, Expression, ROUTINES, storage_type};

/// Each is named after its function or its macro.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Helper {
    AddAtomically,
    Afresh,
    Bits,
    Borrow,
    ClampIndex,
    Confine,
    Convert,
    Count,
    FlushedExp2,
    HasVector,
    Held,
    InnerHalves,
    Load,
    LoadGlobal,
    LoadOnce,
    MaxHalves,
    MinHalves,
    MirrorIndex,
    Outline,
    Padded,
    Permute,
    Pick,
    Prefetch,
    QuickReciprocal,
    ReflectIndex,
    Rounding,
    Shifted,
    Store,
    StoreAbreast1,
    StoreAbreast2,
    StoreAbreast4,
    Stream,
    TakeJob,
    TilePlace,
    UnfoldedPosition,
    Unpaired,
    WideVectors,
    WrapIndex,
}

impl Helper {
    /// The one that stores vectors of so many `words` abreast.
    pub fn storing_abreast(words: u32) -> Self {
        [Self::StoreAbreast1, Self::StoreAbreast2, Self::StoreAbreast4][words.ilog2() as usize]
    }

    /// The one that an operation is printed as a call of.
    pub fn of(op: Op) -> Option<Self> {
        match op {
            Op::Binary(Binary::InnerHalves, ..) => Some(Self::InnerHalves),
            Op::Binary(Binary::MaxHalves, ..) => Some(Self::MaxHalves),
            Op::Binary(Binary::MinHalves, ..) => Some(Self::MinHalves),
            Op::Unary(Unary::FlushedExp2, _) => Some(Self::FlushedExp2),
            _ => None,
        }
    }
}

/// The borders that have a function, which is called after the rule.
const INDICES: [(Border, Helper); 4] = [
    (Border::Clamp, Helper::ClampIndex),
    (Border::Mirror, Helper::MirrorIndex),
    (Border::Reflect, Helper::ReflectIndex),
    (Border::Wrap, Helper::WrapIndex),
];

/// The helpers that are needed. Whatever plans a call of one notes it here.
#[derive(Debug, Default)]
pub struct Helpers {
    needed: RefCell<BTreeSet<Helper>>,
    /// The types that are gathered, with their bytes.
    gathers: RefCell<BTreeMap<String, usize>>,
    routines: RefCell<BTreeSet<&'static str>>,
    shuffles: RefCell<BTreeSet<Shuffle>>,
}

/// What the template needs to define them.
#[derive(Serialize)]
pub(super) struct Definitions {
    helpers: BTreeSet<Helper>,
    gathers: Vec<(String, usize)>,
    routines: BTreeSet<&'static str>,
    shuffles: Vec<shuffles::Definition>,
    indices: Vec<(&'static str, Code)>,
    unfolded_position: Code,
}

impl Helpers {
    /// The identifiers of all helpers that a user's name could be.
    pub(super) const NAMES: &str = "add_atomically bits_of count_in flags_of quick_reciprocal \
                                    borrow clamp_index confine gather_char \
                                    gather_float gather_int gather_short gather_uchar gather_uint \
                                    gather_ushort gather_words has_vector mirror_index \
                                    flushed_exp2 inner_halves max_halves min_halves permute pick \
                                    offer padded reflect_index tile_place unfolded_position \
                                    slow_cos slow_fmod slow_pow slow_sin slow_tan table_part table_words \
                                    store_abreast1 store_abreast2 store_abreast4 \
                                    afresh held load_once take_job wrap_index";

    pub fn need(&self, helper: Helper) {
        self.needed.borrow_mut().insert(helper);
    }

    pub fn need_if(&self, is_called: bool, helper: Helper) {
        self.needed.borrow_mut().extend(is_called.then_some(helper));
    }

    /// Notes a routine for a CPU's vectors, and those that it needs in turn.
    pub fn need_routine(&self, routine: &'static str) {
        self.routines.borrow_mut().insert(routine);
        let own = ROUTINES.iter().filter(|(name, _)| *name == routine);
        own.flat_map(|(_, others)| *others).for_each(|other| self.need_routine(other));
    }

    /// The name of that function.
    pub fn shuffle(&self, shuffle: Shuffle) -> String {
        self.need(Helper::WideVectors);
        self.shuffles.borrow_mut().insert(shuffle);
        shuffle.name()
    }

    /// Notes the function that moves a position inside under `border`. A constant has none.
    pub fn need_index(&self, border: Border) {
        INDICES.iter().for_each(|&(rule, helper)| self.need_if(rule == border, helper));
    }

    /// A call of that function.
    pub fn index(&self, border: Border, position: Expression, length: &str) -> Expression {
        self.need_index(border);
        Expression::call(&format!("{}_index", border.name()), [position, Expression::atom(length)])
    }

    /// The function that reads an image of `ty` at 16 indices.
    pub fn gather(&self, ty: ScalarType) -> String {
        self.gathers.borrow_mut().insert(storage_type(ty, 1), ty.bytes());
        format!("gather_{}", storage_type(ty, 1))
    }

    pub(super) fn definitions(self) -> Definitions {
        let helpers = self.needed.into_inner();
        let index = |(border, _): (Border, Helper)| {
            let mut formula = Formula::new("int");
            let inside = border.index(&mut formula, Expression::atom("i"), &Expression::atom("n"));
            (border.name(), formula.finish(&inside))
        };
        let needed = INDICES.into_iter().filter(|(_, helper)| helpers.contains(helper));
        let (indices, mut formula) = (needed.map(index).collect(), Formula::new("uint"));
        let operands = ["mirrored", "entries", "step"].map(Expression::atom);
        let position = Weights::unfolded_position(&mut formula, operands.each_ref());
        let gathers = self.gathers.into_inner().into_iter().collect();
        let routines = self.routines.into_inner();
        let shuffles = self.shuffles.into_inner().into_iter().map(Shuffle::definition).collect();
        Definitions {
            helpers,
            gathers,
            routines,
            shuffles,
            indices,
            unfolded_position: formula.finish(&position),
        }
    }
}
