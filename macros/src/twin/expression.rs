//! Expressions: the dispatch over all of Rust's kinds, and the operators.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprCast, ExprLit, ExprUnary, Lit, Member, UnOp};

use super::control::diverging_like;
use super::{Twin, bare};

impl Twin<'_> {
    /// The twin of `expression`, safe to call a method on.
    pub(super) fn expression(&mut self, expression: &Expr) -> TokenStream {
        let span = expression.span();
        match bare(expression) {
            constant if self.is_named_constant(constant) => {
                quote_spanned!(span=> __stencl::lift(&#constant))
            }
            Expr::Path(variable) => quote!(#variable),
            Expr::Lit(literal) => self.literal(literal, literal),
            Expr::Unary(unary) => self.unary(unary),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Cast(cast) => self.cast(cast),
            Expr::Assign(assignment) => self.assignment(&assignment.left, &assignment.right),
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Macro(invocation) => self.macro_call(&invocation.mac),
            Expr::If(branch) => diverging_like(expression, self.branch(branch)),
            Expr::Match(choice) => diverging_like(expression, self.choice(choice)),
            Expr::ForLoop(repetition) => self.for_loop(repetition),
            Expr::Break(jump) => self.loop_jump(jump.break_token.span, &jump.label, "leave"),
            Expr::Continue(jump) => self.loop_jump(jump.continue_token.span, &jump.label, "skip"),
            Expr::Return(jump) => self.early_return(jump),
            Expr::Block(block) if block.label.is_none() => {
                let block = self.block(&block.block);
                quote!((#block))
            }
            Expr::Tuple(tuple) => {
                let fields = self.expressions(&tuple.elems);
                quote_spanned!(span=> (#(#fields,)*))
            }
            Expr::Array(array) => {
                let elements = self.expressions(&array.elems);
                quote_spanned!(span=> [#(#elements),*])
            }
            Expr::Repeat(repeat) => {
                let (element, length) = (self.expression(&repeat.expr), &repeat.len);
                quote_spanned!(span=> __stencl::bounded([#element; #length]))
            }
            Expr::Field(field) if matches!(field.member, Member::Unnamed(_)) => {
                let (tuple, member) = (self.expression(&field.base), &field.member);
                quote!(#tuple.#member)
            }
            Expr::Index(index) => {
                let (array, position) =
                    (self.expression(&index.expr), self.expression(&index.index));
                quote_spanned!(index.index.span()=> #array.element(#position))
            }
            Expr::Reference(reference) => {
                let referent = match reference.mutability {
                    Some(_) => self.borrowed_place(&reference.expr),
                    None => self.expression(&reference.expr),
                };
                let mutability = reference.mutability;
                quote_spanned!(span=> (&#mutability #referent))
            }
            unsupported => self.refuse_expression(unsupported),
        }
    }

    pub(super) fn expressions<'e>(
        &mut self,
        list: impl IntoIterator<Item = &'e Expr>,
    ) -> Vec<TokenStream> {
        list.into_iter().map(|expression| self.expression(expression)).collect()
    }

    /// A path that is no variable, a field of one, a `const` block, or a fixed-point constant.
    fn is_named_constant(&self, expression: &Expr) -> bool {
        match bare(expression) {
            Expr::Path(path) => !self.is_variable(&path.path),
            Expr::Field(field) => self.is_named_constant(&field.base),
            Expr::Const(_) => true,
            Expr::Call(call) => {
                let is_constant = |argument| {
                    signed_literal(argument).is_some() || self.is_named_constant(argument)
                };
                is_constructor(&call.func) && call.args.iter().all(is_constant)
            }
            _ => false,
        }
    }

    /// Lifts `whole`, an expression that rustc evaluates around the one `literal`.
    pub(super) fn literal(
        &mut self,
        literal: &ExprLit,
        whole: impl quote::ToTokens,
    ) -> TokenStream {
        match &literal.lit {
            Lit::Int(number) if number.suffix().ends_with("128") => {
                self.refuse(literal, "integers have at most 64 bits", "use `u64` or `i64`")
            }
            Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_) => {
                quote_spanned!(literal.span()=> __stencl::lit(#whole))
            }
            _ => self.refuse(literal, "a body has no text or characters", "use a number"),
        }
    }

    fn unary(&mut self, unary: &ExprUnary) -> TokenStream {
        // `-128i8` is one literal: its magnitude alone does not fit.
        if let Some(literal) =
            signed_literal(&unary.expr).filter(|_| !matches!(unary.op, UnOp::Deref(_)))
        {
            return self.literal(literal, unary);
        }
        let (operand, span) = (self.expression(&unary.expr), unary.op.span());
        match unary.op {
            UnOp::Neg(_) => quote_spanned!(span=> #operand.unary(__stencl::Unary::Neg)),
            UnOp::Not(_) => quote_spanned!(span=> #operand.unary(__stencl::Unary::Not)),
            _ => quote_spanned!(span=> (*#operand)),
        }
    }

    fn cast(&mut self, cast: &ExprCast) -> TokenStream {
        let ty = self.scalar_type(&cast.ty);
        // A literal under `as` takes the cast's type, which only rustc's own cast does.
        if let Some(literal) = signed_literal(&cast.expr) {
            return self.literal(literal, cast);
        }
        let operand = self.expression(&cast.expr);
        quote_spanned!(cast.as_token.span=> #operand.cast::<#ty>())
    }

    fn binary(&mut self, binary: &ExprBinary) -> TokenStream {
        use BinOp::*;
        let ExprBinary { left, op, right, .. } = binary;
        let span = op.span();
        if let Some((method, operation)) = arithmetic(op).filter(|_| is_compound(op)) {
            return self.compound_assignment(
                left,
                right,
                |old, new| quote_spanned!(span=> #old.#method(#operation, #new)),
            );
        }
        let (left, right) = (self.expression(left), self.expression(right));
        let compare = |name: &str| {
            let name = format_ident!("{name}");
            quote_spanned!(span=> #left.compare(__stencl::Compare::#name, #right))
        };
        match (op, arithmetic(op)) {
            (_, Some((method, operation))) => {
                quote_spanned!(span=> #left.#method(#operation, #right))
            }
            (And(_), _) => super::control::both(span, left, right),
            (Or(_), _) => super::control::either(span, left, right),
            (Eq(_), _) => quote_spanned!(span=> #left.clone().equals(&#right)),
            (Ne(_), _) => quote_spanned!(span=> #left.clone().differs(&#right)),
            (Lt(_), _) => compare("Lt"),
            (Le(_), _) => compare("Le"),
            (Gt(_), _) => compare("Gt"),
            _ => compare("Ge"),
        }
    }

    fn refuse_expression(&mut self, expression: &Expr) -> TokenStream {
        let counted = "write a counted `for`, and `break` out of it early";
        match expression {
            Expr::While(repetition) => {
                self.refuse(repetition.while_token, "`while` has no fixed count", counted)
            }
            Expr::Loop(repetition) => {
                self.refuse(repetition.loop_token, "`loop` has no fixed count", counted)
            }
            Expr::Closure(closure) => {
                self.refuse(closure, "a body cannot have closures", "write a `#[helper]` function")
            }
            Expr::Let(test) => self.refuse(
                test.let_token,
                "`if let` is not supported",
                "use `match`, or a comparison",
            ),
            Expr::Range(range) => self.refuse(
                range,
                "a range can only be what a `for` runs over",
                "index one element at a time",
            ),
            Expr::Struct(_) | Expr::Field(_) => {
                self.refuse(expression, "a body cannot have structs", "use a tuple")
            }
            Expr::Block(block) => self.refuse(
                &block.label,
                "a block cannot have a label",
                "move it to a `#[helper]` and `return`",
            ),
            _ => self.refuse(
                expression,
                "a body cannot have this kind of expression",
                "compute it in the pipeline, and pass it in",
            ),
        }
    }
}

/// `Fx::new`, `Format::signed` or `Format::unsigned`.
pub(super) fn is_constructor(function: &Expr) -> bool {
    let name = quote!(#function).to_string().replace(' ', "");
    ["Fx::new", "Format::signed", "Format::unsigned"]
        .iter()
        .any(|known| name.trim_start_matches("stencl::") == *known)
}

/// The literal, if `expression` is one under any signs and parentheses.
pub(super) fn signed_literal(expression: &Expr) -> Option<&ExprLit> {
    match bare(expression) {
        Expr::Lit(literal) => Some(literal),
        Expr::Unary(ExprUnary { op: UnOp::Neg(_) | UnOp::Not(_), expr, .. }) => {
            signed_literal(expr)
        }
        _ => None,
    }
}

/// For an arithmetic operator or its assignment, the tracer's method and operation.
fn arithmetic(op: &BinOp) -> Option<(syn::Ident, TokenStream)> {
    use BinOp::*;
    let (method, name) = match op {
        Add(_) | AddAssign(_) => ("binary", "Add"),
        Sub(_) | SubAssign(_) => ("binary", "Sub"),
        Mul(_) | MulAssign(_) => ("binary", "Mul"),
        Div(_) | DivAssign(_) => ("binary", "Div"),
        Rem(_) | RemAssign(_) => ("binary", "Rem"),
        BitAnd(_) | BitAndAssign(_) => ("binary", "And"),
        BitOr(_) | BitOrAssign(_) => ("binary", "Or"),
        BitXor(_) | BitXorAssign(_) => ("binary", "Xor"),
        Shl(_) | ShlAssign(_) => ("shift", "Shl"),
        Shr(_) | ShrAssign(_) => ("shift", "Shr"),
        _ => return None,
    };
    let name = syn::Ident::new(name, Span::call_site());
    Some((syn::Ident::new(method, op.span()), quote!(__stencl::Binary::#name)))
}

fn is_compound(op: &BinOp) -> bool {
    quote!(#op).to_string().ends_with('=')
}
