//! Rust source for the types that stand for one of several things.

use super::names;
use super::schema::{Choice, Enumeration, Layout};

fn each<T>(items: impl IntoIterator<Item = T>, line: impl Fn(T) -> String) -> String {
    items.into_iter().map(|item| line(item) + "\n").collect()
}

fn variant(name: &str) -> String {
    format!("/// `{name}`.\n{0}({0}),", names::of_type(name))
}

fn conversion(union: &str, option: &str) -> String {
    format!(
        "impl From<{option}> for {union} {{ fn from(value: {option}) -> Self {{ Self::{option}(value) }} }}\n"
    )
}

fn reads(options: &[String]) -> String {
    each(options, |option| {
        format!("if child.is::<{option}>() {{ return Some(child.read().map(Self::{option})); }}")
    })
}

pub(super) fn enumeration(Enumeration { name, bits, entries }: &Enumeration) -> String {
    let rust = names::of_type(name);
    let is_first = |(index, (_, value)): &(usize, &(String, u16))| {
        entries[..*index].iter().all(|(_, earlier)| earlier != value)
    };
    let constants = each(entries.iter().enumerate().filter(is_first), |(_, (entry, value))| {
        format!("/// `{entry}`.\npub const {}: Self = Self({value});", names::of_constant(entry))
    });
    let table = each(entries, |(entry, value)| format!("(\"{entry}\", {value}),"));
    format!(
        "enumeration!({rust}, \"{name}\");

        impl {rust} {{ {constants} }}

        impl Enumeration for {rust} {{
            const BITS: u32 = {bits};
            const ENTRIES: &'static [(&'static str, u16)] = &[{table}];
        }}\n\n"
    )
}

pub(super) fn choice(Choice { name, options }: &Choice) -> String {
    let rust = names::of_type(name);
    let types: Vec<String> = options.iter().map(|option| names::of_type(option)).collect();
    let first = &types[0];
    let reads = reads(&types);
    let writes = each(&types, |option| format!("Self::{option}(option) => sink.child(option),"));
    format!(
        "/// One of the parameters that can stand as `{name}`.
        #[derive(Debug, Clone, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum {rust} {{ {variants} }}

        impl Default for {rust} {{ fn default() -> Self {{ Self::{first}({first}::default()) }} }}

        {conversions}

        impl Member for {rust} {{
            const LABEL: &'static str = \"{label}\";

            fn read_if<C: Child>(child: &C) -> Option<Result<Self, C::Error>> {{ {reads} None }}

            fn write_to<S: Sink>(&self, sink: &mut S) {{ match self {{ {writes} }} }}
        }}\n\n",
        label = if options.len() == 2 {
            options.join(" or ")
        } else {
            format!("{name}, such as {}", options[0])
        },
        variants = each(options, |option| variant(option)),
        conversions = each(&types, |option| conversion(&rust, option)),
    )
}

/// The enum of all standard messages, and the pairing of requests with replies.
pub(super) fn body(messages: &[&Layout]) -> String {
    let types: Vec<String> = messages.iter().map(|message| names::of_type(&message.name)).collect();
    let has_status =
        |message: &&&Layout| message.name.ends_with("_RESPONSE") || message.name == "ERROR_MESSAGE";
    let replies = |request: &Layout| {
        messages.iter().find(|reply| reply.name == format!("{}_RESPONSE", request.name))
    };
    let pairs: Vec<_> = messages.iter().filter_map(|m| Some((*m, *replies(m)?))).collect();
    let request = |(request, reply): &(&Layout, &Layout)| {
        format!(
            "impl Request for {0} {{
                type Reply = {1};

                fn reply_in(body: Body) -> Option<{1}> {{
                    match body {{ Body::{1}(reply) => Some(reply), _ => None }}
                }}
            }}\n",
            names::of_type(&request.name),
            names::of_type(&reply.name)
        )
    };
    format!(
        "/// What a message says.
        #[derive(Debug, Clone, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Body {{ {variants}
            /// A message of a type that this crate does not know.
            Unknown(RawMessage),
        }}

        impl Body {{
            /// The status that a reply or an error message carries.
            pub fn status(&self) -> Option<&LlrpStatus> {{
                match self {{ {statuses} _ => None }}
            }}

            /// The type of the message that answers one of type `request`, if any does.
            pub(crate) fn reply_type(request: u16) -> Option<u16> {{
                Some(match request {{ {reply_types} _ => return None }})
            }}

            pub(crate) fn read_if<C: Child>(child: &C) -> Option<Result<Self, C::Error>> {{
                {reads} None
            }}

            pub(crate) fn visit<V: Visitor>(&self, visitor: V) -> V::Output {{
                match self {{ {visits} Self::Unknown(message) => visitor.unknown(message) }}
            }}
        }}

        {conversions} {requests}",
        variants = each(messages, |message| variant(&message.name)),
        statuses = each(messages.iter().filter(has_status), |message| {
            format!("Self::{}(reply) => Some(&reply.llrp_status),", names::of_type(&message.name))
        }),
        reply_types =
            each(&pairs, |(request, reply)| format!("{} => {},", request.number, reply.number)),
        reads = reads(&types),
        visits = each(&types, |t| format!("Self::{t}(message) => visitor.known(message),")),
        conversions = each(&types, |option| conversion("Body", option)),
        requests = each(&pairs, request),
    )
}

/// Conversions between vendors' typed extensions and the `generic` form that carries them.
pub(super) fn extensions(layouts: &[&Layout], generic: &str) -> String {
    let types: Vec<String> = layouts.iter().map(|layout| names::of_type(&layout.name)).collect();
    format!(
        "{conversions}
        impl Carrier for {generic} {{
            fn find_extension<F: ExtensionFinder<Self>>(finder: &F) -> Option<F::Found> {{ {finds} None }}
        }}\n\n",
        conversions = each(&types, |rust| format!("extension!({rust}, {generic});")),
        finds = each(&types, |rust| {
            format!("if let Some(found) = finder.try_as::<{rust}>() {{ return Some(found); }}")
        }),
    )
}
