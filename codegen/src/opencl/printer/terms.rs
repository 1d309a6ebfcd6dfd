//! The values that have been printed, and each in the form that a use of it needs.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use crate::ir::{Axis, Body, Range, Ranges, ScalarType, Tap, Value};
use crate::keys::Math;
use crate::opencl::expression::Expression;
use crate::opencl::language::{Language, exact_type};
use crate::opencl::types::{integer_type, storage_type};

/// A printed value, and what C makes of its type.
#[derive(Clone, Debug)]
pub(super) struct Term {
    pub expression: Expression,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// It has the value's own type.
    Typed,
    /// A scalar with the right value, in a type that C promotes to `int`.
    Promoted,
    /// A signed value held in the unsigned type of its width, where overflow is defined.
    Unsigned,
    /// A constant among vectors, which an operator widens by itself. One of a narrow type never
    /// has this form: its literal is an `int`, which OpenCL does not narrow.
    Uniform,
    /// A vector of `bool`: signed lanes of this many bits, -1 for true.
    Mask(u32),
    /// An integer with the right value, in an `ap_int` or an `ap_uint` of any width.
    Exact,
}

impl Term {
    pub(super) fn new(expression: Expression, form: Form) -> Self {
        Self { expression, form }
    }
}

/// What the printer knows of a stage that runs on a CPU's vectors of 16 lanes or more.
#[derive(Clone, Copy)]
pub struct VectorUnit<'a> {
    /// How exact its floats have to be.
    pub math: Math,
    /// The elements of each of the stage's run-time tables, if they are known.
    pub entries: &'a [Option<usize>],
}

/// For a run-time table, the function that reads it at a vector of indices, if it has one, and its length.
pub(super) type Gather<'a> = dyn Fn(usize) -> Option<[String; 2]> + 'a;

pub(super) struct Printer<'a> {
    pub body: &'a Body,
    pub lanes: u32,
    pub language: Language,
    /// The range of each tap that has an exact type.
    pub exact: &'a dyn Fn(Tap) -> Option<Range>,
    pub gather: &'a Gather<'a>,
    pub unit: Option<VectorUnit<'a>>,
    pub routines: RefCell<BTreeSet<&'static str>>,
    pub ranges: Ranges,
    pub tables: Vec<&'a String>,
    pub terms: Vec<Term>,
    pub statements: Vec<String>,
    pub converts: Cell<bool>,
}

impl Printer<'_> {
    /// Whether a value is alike in all lanes.
    pub(super) fn is_uniform(&self, value: Value) -> bool {
        let part = self.body.yielding(&[value]);
        part.taps().next().is_none() && !part.reads_coordinate(Axis::X)
    }

    pub(super) fn declare(&mut self, value: Value, term: Term, name: &str) -> Term {
        let ty = self.body[value].ty;
        let (c_type, form) = match term.form {
            Form::Mask(bits) => (integer_type(bits, true, self.lanes), term.form),
            _ if ty == ScalarType::Bool => ("bool".to_owned(), Form::Typed),
            _ if let Some(range) = self.narrow_range(value) => {
                (exact_type(range.bits(), range.min < 0), Form::Exact)
            }
            _ => (self.c_type(ty), Form::Typed),
        };
        self.statements.push(format!("const {c_type} {name} = {};", self.settled(value, term)));
        Term::new(Expression::atom(name), form)
    }

    pub(super) fn c_type(&self, ty: ScalarType) -> String {
        if self.lanes == 1 { self.language.scalar(ty) } else { storage_type(ty, self.lanes) }
    }

    /// The range of an integer that a variable would hold in fewer bits than its type has.
    pub(super) fn narrow_range(&self, value: Value) -> Option<Range> {
        let ty = self.body[value].ty;
        let can_narrow = self.language.has_exact_widths() && ty.is_integer();
        self.ranges.get(value).filter(|range| can_narrow && range.bits() < ty.bits())
    }

    /// The value of type `ty` that has the bits of `value`.
    pub(super) fn bit_cast(&self, ty: ScalarType, value: Expression) -> Expression {
        self.language.bit_cast(&self.c_type(ty), value)
    }

    pub(super) fn splat(&self, ty: ScalarType, scalar: Expression) -> Expression {
        Expression::vector(&self.c_type(ty), [scalar])
    }

    /// The term for an expression of a value's storage type.
    pub(super) fn loaded(&self, ty: ScalarType, stored: Expression) -> Term {
        if ty != ScalarType::Bool || self.lanes == 1 {
            return Term::new(stored, Form::Typed);
        }
        Term::new(stored.infix("!=", self.splat(ty, Expression::atom("0"))), Form::Mask(8))
    }

    /// A value as an expression that can be assigned to its storage type.
    pub(super) fn stored(&self, value: Value) -> Expression {
        match self.terms[value.index()].form {
            Form::Mask(_) => self.convert(ScalarType::U8, self.operand(value).prefix("-")),
            Form::Uniform => self.typed(value),
            _ => self.as_it_is(value),
        }
    }

    /// A value as the operand of an operator, where C's own conversions keep it right.
    pub(super) fn operand(&self, value: Value) -> Expression {
        match self.terms[value.index()].form {
            Form::Exact => self.as_it_is(value).cast(&self.c_type(self.body[value].ty)),
            _ => self.as_it_is(value),
        }
    }

    /// The same, where an exact type may stay.
    pub(super) fn as_it_is(&self, value: Value) -> Expression {
        self.settled(value, self.terms[value.index()].clone())
    }

    /// A value with exactly its type, as an overloaded function needs it.
    pub(super) fn typed(&self, value: Value) -> Expression {
        let ty = self.body[value].ty;
        match self.terms[value.index()].form {
            Form::Promoted => self.operand(value).cast(&self.c_type(ty)),
            Form::Uniform => self.splat(ty, self.operand(value)),
            _ => self.operand(value),
        }
    }

    /// A term's expression, back in the value's signed type if it was computed unsigned.
    pub(super) fn settled(&self, value: Value, term: Term) -> Expression {
        let c_type = self.c_type(self.body[value].ty);
        match (term.form, self.language) {
            (Form::Unsigned, Language::OpenCl) => self.language.bit_cast(&c_type, term.expression),
            (Form::Unsigned, _) => term.expression.cast(&c_type),
            _ => term.expression,
        }
    }

    /// A `bool` as the condition for lanes of `bits`.
    pub(super) fn condition(&self, value: Value, bits: u32) -> Expression {
        match self.terms[value.index()].form {
            Form::Mask(own) if own != bits => {
                self.convert_lanes(integer_type(bits, true, self.lanes), self.operand(value))
            }
            _ => self.operand(value),
        }
    }

    pub(super) fn convert(&self, ty: ScalarType, expression: Expression) -> Expression {
        match self.lanes {
            1 => expression.cast(&self.c_type(ty)),
            _ => self.convert_lanes(self.c_type(ty), expression),
        }
    }

    pub(super) fn convert_lanes(&self, ty: String, vector: Expression) -> Expression {
        self.converts.set(true);
        Expression::call("CONVERT", [Expression::atom(ty), vector])
    }
}
