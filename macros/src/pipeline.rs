//! `#[pipeline]`: the function as written, and the design that calls it.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, FnArg, ItemFn, Lit, Meta, Pat, PatType, Token};

use crate::diagnostics::Diagnostics;
use crate::options::Options;
use crate::signature::{self, arguments_of, attributes_named};

pub fn expand(
    options: TokenStream,
    mut function: ItemFn,
    diagnostics: &mut Diagnostics,
) -> TokenStream {
    let options = Options::parse(options, "outputs", diagnostics);
    let outputs = output_names(options.own.as_ref(), diagnostics);
    check(&function, diagnostics);

    let mut call = Call::new();
    for input in &mut function.sig.inputs {
        if let FnArg::Typed(parameter) = input {
            call.add(parameter, diagnostics);
        }
    }
    if function.sig.receiver().is_some() {
        return quote!(#function);
    }

    let name = &function.sig.ident;
    let (text, summary, keys) = (name.unraw().to_string(), summary(&function), &options.keys);
    let Call { ports, arguments, parameters } = call;
    let body = match diagnostics.is_clean() {
        true => quote! {
            ::stencl::__private::design(
                #text,
                #summary,
                ::std::vec![#(#parameters),*],
                ::std::vec![#(#keys),*],
                &[#(#outputs),*],
                |#ports| ::core::result::Result::Ok(#name(#(#arguments),*)),
            )
        },
        false => quote!(::core::unreachable!()),
    };
    let design = quote! {
        /// The pipeline as a design, with its attribute's schedule and its default parameters.
        pub fn design() -> ::stencl::Design {
            #body
        }
    };
    let companion = signature::companion(&function, design);
    quote! {
        #function
        #companion
    }
}

fn check(function: &ItemFn, diagnostics: &mut Diagnostics) {
    let signature = &function.sig;
    signature::check(signature, diagnostics);
    if !signature.generics.params.is_empty() {
        let instead = "take a design parameter, and `match` on it to choose an instance";
        diagnostics.refuse(&signature.generics, "a pipeline cannot be generic", instead);
    }
    if !signature::parameters(signature).any(|input| arguments_of(&input.ty, "Image").is_some()) {
        let instead = "add a parameter such as `src: Image<u8>`";
        diagnostics.refuse(
            &signature.ident,
            "a pipeline takes its size from an input image",
            instead,
        );
    }
}

/// The design's call of the pipeline.
struct Call {
    ports: Ident,
    arguments: Vec<TokenStream>,
    /// The descriptions of the design parameters.
    parameters: Vec<TokenStream>,
}

impl Call {
    fn new() -> Self {
        let ports = Ident::new("ports", Span::mixed_site());
        Self { ports, arguments: Vec::new(), parameters: Vec::new() }
    }

    /// Adds the argument for `parameter`, and takes its `#[default]` off it.
    fn add(&mut self, parameter: &mut PatType, diagnostics: &mut Diagnostics) {
        let defaults =
            parameter.attrs.extract_if(.., |attribute| attribute.path().is_ident("default"));
        let attribute = defaults.last();
        let Pat::Ident(pattern) = &*parameter.pat else {
            let instead = "write a plain name, such as `src`";
            return diagnostics.refuse(
                &parameter.pat,
                "a port takes its parameter's name",
                instead,
            );
        };
        let default = match attribute.as_ref().map(|attribute| attribute.parse_args::<Expr>()) {
            Some(Ok(value)) => quote_spanned!(value.span()=> ::core::option::Option::Some(#value)),
            Some(Err(error)) => return diagnostics.report(error),
            None => quote!(::core::option::Option::None),
        };

        let (ports, name, ty) = (&self.ports, pattern.ident.unraw().to_string(), &parameter.ty);
        self.arguments.push(if arguments_of(ty, "Image").is_some() {
            if let Some(attribute) = attribute {
                diagnostics.refuse(attribute, "an input image has no default", "remove this");
            }
            quote_spanned!(ty.span()=> #ports.input(#name))
        } else if arguments_of(ty, "Arg").is_some() {
            quote_spanned!(ty.span()=> #ports.argument(#name, #default))
        } else {
            let (position, spelling) =
                (self.parameters.len(), quote!(#ty).to_string().replace(' ', ""));
            self.parameters
                .push(quote!(::stencl::__private::parameter::<#ty>(#name, #spelling, #default)));
            quote!(#ports.parameter::<#ty>(#position)?)
        });
    }
}

fn output_names(option: Option<&Meta>, diagnostics: &mut Diagnostics) -> Vec<String> {
    let Some(option) = option else { return Vec::new() };
    let names = option
        .require_list()
        .and_then(|list| list.parse_args_with(Punctuated::<Ident, Token![,]>::parse_terminated));
    if names.is_err() {
        diagnostics.refuse(option, "`outputs` lists names", "write `outputs(first, second)`");
    }
    names.into_iter().flatten().map(|name| name.unraw().to_string()).collect()
}

/// The first paragraph of the documentation, on one line.
fn summary(function: &ItemFn) -> String {
    let lines = attributes_named(function, "doc").filter_map(|attribute| {
        match &attribute.meta.require_name_value().ok()?.value {
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
            _ => None,
        }
    });
    let text = lines.collect::<Vec<_>>().join("\n");
    let paragraph = text.trim().lines().map(str::trim).take_while(|line| !line.is_empty());
    paragraph.collect::<Vec<_>>().join(" ")
}
