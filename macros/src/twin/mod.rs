//! Rewrites a body into its twin: the same code on symbolic values, calling the tracer.
//!
//! Only what is listed here is rewritten and all else is refused, because Rust that passed through
//! unchanged could write without a predicate and so miscompile silently.

mod call;
mod control;
mod expression;
mod membership;
mod pattern;
mod place;
mod statement;
mod types;

use std::fmt::Display;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Expr, ExprForLoop, ItemFn, Lifetime, ReturnType};

use crate::diagnostics::Diagnostics;
use crate::signature;
pub use types::may_be_alias;

/// The associated function `__twin` for `function`. After an error its body is left out.
pub fn function(function: &ItemFn, diagnostics: &mut Diagnostics) -> TokenStream {
    let signature = &function.sig;
    signature::check(signature, diagnostics);
    AttributeCheck(diagnostics).visit_block(&function.block);

    let generics = signature::traced_generics(signature);
    let mut twin = Twin {
        diagnostics,
        type_parameters: generics.type_params().map(|ty| ty.ident.clone()).collect(),
        variables: Vec::new(),
        loops: Vec::new(),
        temporaries: 0,
    };
    let parameters: Vec<_> = signature::parameters(signature)
        .map(|parameter| {
            twin.bind(&parameter.pat);
            let (pattern, ty) = (&parameter.pat, twin.ty(&parameter.ty));
            quote!(#pattern: #ty)
        })
        .collect();
    let output = match &signature.output {
        ReturnType::Type(_, ty) => twin.returned_type(ty),
        ReturnType::Default => quote!(()),
    };
    let (block, frame) = (twin.block(&function.block), function_frame());
    let body = match diagnostics.is_clean() {
        true => quote_spanned! {signature.ident.span()=>
            use ::stencl::__private as __stencl;
            use __stencl::{NoTwin as __callee, SymArray as _, SymWindows as _, Traced as _, Unlabelled as _};
            __stencl::Function::<#output>::run(|#frame| __stencl::Reached(#block))
        },
        false => quote!(::core::unreachable!()),
    };
    let (bounds, lints) = (&generics.where_clause, signature::attributes_named(function, "allow"));
    quote! {
        #[doc(hidden)]
        #(#lints)*
        #[allow(warnings, unused, clippy::all, clippy::pedantic, clippy::nursery)]
        pub fn __twin #generics (#(#parameters),*) -> #output #bounds {
            #body
        }
    }
}

/// The state of the rewriting of one function.
struct Twin<'a> {
    diagnostics: &'a mut Diagnostics,
    type_parameters: Vec<Ident>,
    /// The variables in scope. Any other name is a constant.
    variables: Vec<Ident>,
    /// The enclosing loops, outermost first: each one's label and its variable in the twin.
    loops: Vec<(Option<Lifetime>, Ident)>,
    temporaries: usize,
}

impl Twin<'_> {
    /// Reports an error. The twin is not emitted then, so any tokens will do in its place.
    fn refuse(
        &mut self,
        at: impl ToTokens,
        problem: impl Display,
        instead: impl Display,
    ) -> TokenStream {
        self.diagnostics.refuse(at, problem, instead);
        quote!(())
    }

    /// Runs `rewrite`, and forgets the variables that it declares.
    fn scoped<R>(&mut self, rewrite: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.variables.len();
        let rewritten = rewrite(self);
        self.variables.truncate(outer);
        rewritten
    }

    fn is_variable(&self, path: &syn::Path) -> bool {
        path.get_ident().is_some_and(|name| self.variables.contains(name))
    }

    /// A name that the user's code cannot see.
    fn temporary(&mut self) -> Ident {
        self.temporaries += 1;
        format_ident!("temporary{}", self.temporaries, span = Span::mixed_site())
    }
}

/// The twin's variable for the call being traced.
fn function_frame() -> Ident {
    Ident::new("function", Span::mixed_site())
}

/// The expression inside the invisible parentheses that `macro_rules!` adds.
pub fn ungrouped(expression: &Expr) -> &Expr {
    match expression {
        Expr::Group(group) => ungrouped(&group.expr),
        _ => expression,
    }
}

/// The expression inside any parentheses.
fn bare(expression: &Expr) -> &Expr {
    match ungrouped(expression) {
        Expr::Paren(paren) => bare(&paren.expr),
        inner => inner,
    }
}

fn is_unroll(attribute: &Attribute) -> bool {
    attribute.path().is_ident("unroll")
}

/// Takes `#[unroll]` off the loops of the body as written, since rustc does not know it.
pub fn unmark_loops(function: &mut ItemFn) {
    struct Unmark;
    impl VisitMut for Unmark {
        fn visit_expr_for_loop_mut(&mut self, repetition: &mut ExprForLoop) {
            repetition.attrs.retain(|attribute| !is_unroll(attribute));
            syn::visit_mut::visit_expr_for_loop_mut(self, repetition);
        }
    }
    Unmark.visit_block_mut(&mut function.block);
}

/// The twin drops attributes, so one that changes the code, such as `cfg`, would part the two.
struct AttributeCheck<'a>(&'a mut Diagnostics);

impl Visit<'_> for AttributeCheck<'_> {
    fn visit_attribute(&mut self, attribute: &Attribute) {
        let first = attribute.path().segments.first().map(|segment| segment.ident.to_string());
        if !matches!(
            first.as_deref(),
            Some("allow" | "expect" | "warn" | "deny" | "doc" | "rustfmt")
        ) {
            let instead = "to leave code out, put it under an `if` on a constant";
            self.0.refuse(attribute, "a body may have only lint attributes", instead);
        }
    }

    fn visit_expr_for_loop(&mut self, repetition: &ExprForLoop) {
        for attribute in &repetition.attrs {
            if !is_unroll(attribute) {
                self.visit_attribute(attribute);
            } else if attribute.meta.require_path_only().is_err() {
                let instead = "put the factor in the stencil's options, as `unroll = 4`";
                self.0.refuse(attribute, "`#[unroll]` takes no value", instead);
            }
        }
        self.visit_expr(&repetition.expr);
        self.visit_block(&repetition.body);
    }

    // Items are copied whole, attributes and all.
    fn visit_item(&mut self, _: &syn::Item) {}
}
