//! `#[pipeline]`: the function as written, and the design that calls it.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    Attribute, Expr, ExprLit, FnArg, GenericArgument, ItemFn, Lit, Meta, MetaNameValue, Pat,
    PatType, Token, Type,
};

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

    allow_what_attributes_use(&mut function);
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
    let Call { ports, values, arguments, parameters } = call;
    let pipeline = Ident::new("pipeline", Span::mixed_site());
    let body = match diagnostics.is_clean() {
        true => quote! {
            ::stencl::__private::design(
                #text,
                #summary,
                ::std::vec![#(#parameters),*],
                ::std::vec![#(#keys),*],
                &[#(#outputs),*],
                |#ports| {
                    let #pipeline = #name;
                    #(#values)*
                    ::core::result::Result::Ok(#pipeline(#(#arguments),*))
                },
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
    if !signature::parameters(signature)
        .any(|input| has_layers(&input.ty).is_some() || arguments_of(&input.ty, "Array").is_some())
    {
        let instead = "add a parameter such as `src: Image<u8>`";
        diagnostics.refuse(
            &signature.ident,
            "a pipeline takes its size from an input image",
            instead,
        );
    }
}

/// A design parameter that only another's `#[range]` or `#[format]` names is not unused.
fn allow_what_attributes_use(function: &mut ItemFn) {
    let attributes = signature::parameters(&function.sig).flat_map(|parameter| &parameter.attrs);
    let text = quote!(#(#attributes)*).to_string();
    let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    for input in &mut function.sig.inputs {
        if let FnArg::Typed(PatType { attrs, pat, .. }) = input
            && words.contains(&&*quote!(#pat).to_string())
        {
            attrs.push(syn::parse_quote!(#[allow(unused_variables)]));
        }
    }
}

/// For the type of an input image, whether it is a volume.
fn has_layers(ty: &Type) -> Option<bool> {
    match alternatives(ty) {
        Some([first, _]) => has_layers(first),
        None => [("Image", false), ("Volume", true)]
            .into_iter()
            .find_map(|(name, layers)| arguments_of(ty, name).map(|_| layers)),
    }
}

/// The two types in an `Either`.
fn alternatives(ty: &Type) -> Option<[&Type; 2]> {
    match arguments_of(ty, "Either")?[..] {
        [GenericArgument::Type(first), GenericArgument::Type(second)] => Some([first, second]),
        _ => None,
    }
}

fn pixel_of(image: &Type) -> TokenStream {
    let arguments =
        arguments_of(image, "Image").or(arguments_of(image, "Volume")).into_iter().flatten();
    quote!(#(#arguments)*)
}

fn remove(parameter: &mut PatType, name: &str) -> Option<Attribute> {
    parameter.attrs.extract_if(.., |attribute| attribute.path().is_ident(name)).last()
}

/// The axes in a `#[shape(..)]`, each as its name and its usual length.
fn lengths(shape: &Attribute, diagnostics: &mut Diagnostics) -> Vec<TokenStream> {
    let axes =
        shape.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).unwrap_or_default();
    let length = |axis: &Meta| {
        let name = axis.path().get_ident()?.unraw().to_string();
        match axis {
            Meta::Path(_) => Some(quote!((#name, ::core::option::Option::None))),
            Meta::NameValue(MetaNameValue { value, .. }) => {
                Some(quote!((#name, ::core::option::Option::Some(#value))))
            }
            Meta::List(_) => None,
        }
    };
    let lengths = axes
        .iter()
        .map(length)
        .collect::<Option<Vec<_>>>()
        .filter(|all| (1..=3).contains(&all.len()));
    lengths.unwrap_or_else(|| {
        diagnostics.refuse(
            shape,
            "a `shape` names one to three axes",
            "write `#[shape(rows, columns = 64)]`",
        );
        Vec::new()
    })
}

/// Takes the attribute `name` off `parameter`, and gives it with its value.
fn take(
    parameter: &mut PatType,
    name: &str,
    diagnostics: &mut Diagnostics,
) -> Option<(Attribute, Expr)> {
    let attribute = remove(parameter, name)?;
    let value = attribute.parse_args().map_err(|error| diagnostics.report(error)).ok()?;
    Some((attribute, value))
}

/// The design's call of the pipeline.
struct Call {
    ports: Ident,
    /// A `let` for each design parameter, so that the attributes of ports can name it.
    values: Vec<TokenStream>,
    arguments: Vec<TokenStream>,
    /// The descriptions of the design parameters.
    parameters: Vec<TokenStream>,
}

impl Call {
    fn new() -> Self {
        let ports = Ident::new("ports", Span::mixed_site());
        Self { ports, values: Vec::new(), arguments: Vec::new(), parameters: Vec::new() }
    }

    /// Adds the argument for `parameter`, and takes our attributes off it.
    fn add(&mut self, parameter: &mut PatType, diagnostics: &mut Diagnostics) {
        let [default, range, format] =
            ["default", "range", "format"].map(|name| take(parameter, name, diagnostics));
        let [finite, shape] = ["finite", "shape"].map(|name| remove(parameter, name));
        let Pat::Ident(pattern) = &*parameter.pat else {
            let instead = "write a plain name, such as `src`";
            return diagnostics.refuse(
                &parameter.pat,
                "a port takes its parameter's name",
                instead,
            );
        };
        let (ports, name, ty) = (&self.ports, pattern.ident.unraw().to_string(), &*parameter.ty);
        let (layers, is_table) = (has_layers(ty), arguments_of(ty, "Table").is_some());
        let is_array = arguments_of(ty, "Array").is_some();
        match &shape {
            None if is_array => diagnostics.refuse(
                ty,
                "an `Array` needs names for its axes",
                "add `#[shape(rows, columns)]`",
            ),
            Some(shape) if !is_array && layers.is_none() => {
                diagnostics.refuse(
                    shape,
                    "only an input image or an `Array` has a shape",
                    "remove it",
                );
            }
            _ => {}
        }
        let is_optional = matches!(arguments_of(ty, "Option").as_deref(), Some([GenericArgument::Type(inner)]) if arguments_of(inner, "Arg").is_some());
        let is_argument = is_optional || arguments_of(ty, "Arg").is_some();
        if let Some((attribute, _)) = default.as_ref().filter(|_| is_optional) {
            diagnostics.refuse(
                attribute,
                "an argument with a default is always there",
                "make it a plain `Arg`",
            );
        }
        if let Some((attribute, _)) =
            default.as_ref().filter(|_| layers.is_some() || is_table || is_array)
        {
            diagnostics.refuse(attribute, "an input image has no default", "remove this");
        }
        let declarations =
            range.iter().chain(&format).map(|(attribute, _)| attribute).chain(&finite);
        for attribute in declarations.filter(|_| layers.is_none() && !is_argument && !is_array) {
            diagnostics.refuse(
                attribute,
                "only an input image or an `Arg` takes this",
                "remove it",
            );
        }
        let default = match default {
            Some((_, value)) => quote_spanned!(value.span()=> ::core::option::Option::Some(#value)),
            None => quote!(::core::option::Option::None),
        };
        let [range, format] =
            [range, format].map(|given| given.into_iter().map(|(_, value)| value));
        let finite = finite.map(|_| quote!(.finite()));
        let shape = shape
            .map(|shape| lengths(&shape, diagnostics))
            .map(|axes| quote!(.shape(const { &[#(#axes),*] })));
        let declared = quote!(::stencl::__private::Declared::default()#(.range(#range))*#(.format(#format))* #finite #shape);

        let position = self.parameters.len();
        self.arguments.push(match (layers, alternatives(ty)) {
            (Some(layers), Some(images)) => {
                let [first, second] = images.map(pixel_of);
                let spelling = format!("{first} or {second}");
                self.parameters
                    .push(quote!(::stencl::__private::either::<#first>(#name, #spelling)));
                quote_spanned!(ty.span()=> #ports.either(#position, #layers, #declared)?)
            }
            (Some(layers), None) => {
                quote_spanned!(ty.span()=> #ports.input(#name, #layers, #declared)?)
            }
            _ if is_array => quote_spanned!(ty.span()=> #ports.array(#name, #declared)?),
            _ if is_table => quote_spanned!(ty.span()=> #ports.table(#name)),
            _ if is_optional => {
                self.parameters.push(quote!(::stencl::__private::optional(#name)));
                quote_spanned!(ty.span()=> #ports.optional(#position, #declared)?)
            }
            _ if is_argument => {
                quote_spanned!(ty.span()=> #ports.argument(#name, #default, #declared)?)
            }
            _ => {
                let (variable, spelling) =
                    (&pattern.ident, quote!(#ty).to_string().replace(' ', ""));
                self.parameters.push(
                    quote!(::stencl::__private::parameter::<#ty>(#name, #spelling, #default)),
                );
                self.values.push(quote!(let #variable = #ports.parameter::<#ty>(#position)?;));
                quote!(#variable)
            }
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
