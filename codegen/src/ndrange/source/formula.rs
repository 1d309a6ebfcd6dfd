//! The IR's formulas as OpenCL C.

use crate::ir::{Arithmetic, Binary, Compare};
use crate::opencl::{Code, Expression};

/// A formula as it is written out. Its operands are expressions of one integer type.
pub struct Formula {
    c_type: &'static str,
    statements: Vec<String>,
}

impl Formula {
    pub fn new(c_type: &'static str) -> Self {
        Self { c_type, statements: Vec::new() }
    }

    /// The body of a function that returns `result`.
    pub fn finish(self, result: &Expression) -> Code {
        Code { statements: self.statements, results: vec![result.to_string()], ..Code::default() }
    }
}

impl Arithmetic for Formula {
    type Value = Expression;

    fn integer(&mut self, number: i32) -> Expression {
        Expression::atom(number.to_string())
    }

    fn negated(&mut self, value: &Expression) -> Expression {
        value.clone().prefix("-")
    }

    fn apply(&mut self, op: Binary, a: &Expression, b: &Expression) -> Expression {
        let (a, b) = (a.clone(), b.clone());
        match op {
            Binary::Min => Expression::call("min", [a, b]),
            Binary::Max => Expression::call("max", [a, b]),
            Binary::And => a.infix("&&", b),
            _ => a.infix(op.operator().expect("no formula has another function"), b),
        }
    }

    fn test(&mut self, op: Compare, a: &Expression, b: &Expression) -> Expression {
        a.clone().infix(op.operator(), b.clone())
    }

    fn choose(
        &mut self,
        condition: &Expression,
        [then, otherwise]: [&Expression; 2],
    ) -> Expression {
        condition.clone().conditional(then.clone(), otherwise.clone())
    }

    fn named(&mut self, name: &'static str, value: Expression) -> Expression {
        self.statements.push(format!("const {} {name} = {value};", self.c_type));
        Expression::atom(name)
    }

    fn assign(&mut self, variable: &mut Expression, value: Expression) {
        self.statements.push(format!("{variable} = {value};"));
    }

    fn assign_if(&mut self, condition: &Expression, variable: &mut Expression, value: Expression) {
        self.statements.push(format!("if ({condition}) {{"));
        self.assign(variable, value);
        self.statements.push("}".to_owned());
    }
}
