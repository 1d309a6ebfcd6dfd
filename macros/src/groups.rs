//! `macro_rules!` puts invisible parentheses around an argument, and rustc ignores those that come
//! back from an attribute macro: `$sum * 2` would lose its precedence. So they are made visible.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ItemFn};

pub fn keep_precedence(options: &mut TokenStream, function: &mut ItemFn) {
    Parenthesise.visit_token_stream_mut(options);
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

    /// The arguments of macros and attributes, which are not parsed.
    fn visit_token_stream_mut(&mut self, tokens: &mut TokenStream) {
        let trees: Vec<_> = std::mem::take(tokens).into_iter().collect();
        let has_neighbours = trees.len() > 1;
        tokens.extend(trees.into_iter().map(|tree| {
            let TokenTree::Group(group) = &tree else { return quote!(#tree) };
            let mut inner = group.stream();
            self.visit_token_stream_mut(&mut inner);
            if group.delimiter() == Delimiter::None && has_neighbours && has_operator(&inner) {
                return quote!((#inner));
            }
            let mut rebuilt = proc_macro2::Group::new(group.delimiter(), inner);
            rebuilt.set_span(group.span());
            quote!(#rebuilt)
        }));
    }
}

fn has_operator(tokens: &TokenStream) -> bool {
    let parsed = syn::parse2(tokens.clone());
    matches!(parsed, Ok(Expr::Binary(_) | Expr::Cast(_) | Expr::Unary(_) | Expr::Range(_)))
}
