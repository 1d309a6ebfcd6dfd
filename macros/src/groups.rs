//! `macro_rules!` puts invisible parentheses around an argument, and rustc ignores those that come
//! back from an attribute macro: `$sum * 2` would lose its precedence. So they are made visible.

use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ItemFn};

pub fn keep_precedence(function: &mut ItemFn) {
    Parenthesise.visit_item_fn_mut(function);
}

struct Parenthesise;

impl VisitMut for Parenthesise {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        visit_mut::visit_expr_mut(self, expression);
        // Printing adds the parentheses that an operand needs, once it is out of its group.
        if let Expr::Group(group) = expression {
            *expression = (*group.expr).clone();
        }
    }
}
