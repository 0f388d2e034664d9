//! From a tree to a typed message.

use super::node::{Content, Node};
use super::{Fault, write};
use crate::extension::{Carrier, ExtensionFinder};
use crate::field::Field;
use crate::generated::{AccessSpec, AddAccessSpec, AddRoSpec, Body, Custom, CustomMessage, RoSpec};
use crate::layout::{CUSTOM, Child, Layout, Member, Source, Wire};
use crate::raw::{Extra, RawMessage, RawParameter};
use crate::{Message, Version};

/// Reads a message, given the text of its header's fields. Both may be left out.
pub(super) fn message(
    node: &Node,
    version: Option<&str>,
    id: Option<&str>,
) -> Result<Message, Fault> {
    let at_node = |problem: &str| fault(node, format!("{}: {problem}", node.name));
    let version = version.map_or(Some(1), |text| text.trim().parse().ok());
    let version = version.filter(|number| (1..8).contains(number));
    let version = version.ok_or_else(|| at_node("the version must be 1, 2 (LLRP 1.1) or 3"))?;
    let id = id.map_or(Ok(0), |text| text.trim().parse());
    let id = id.map_err(|_| at_node("the message ID must be a whole number of 32 bits"))?;
    let body = Body::read_if(&node)
        .or_else(|| Some(RawMessage::read_if(&node)?.map(Body::Unknown)))
        // People keep specs in files of their own, without the message round them.
        .or_else(|| Some(RoSpec::read_if(&node)?.map(|spec| AddRoSpec::new(spec).into())))
        .or_else(|| Some(AccessSpec::read_if(&node)?.map(|spec| AddAccessSpec::new(spec).into())))
        .ok_or_else(|| at_node("not an LLRP message"))??;
    let message = Message::new(Version(version), id, body);
    message.encode().map_err(|error| at_node(&error.to_string()))?;
    Ok(message)
}

fn fault(node: &Node, problem: String) -> Fault {
    Fault { offset: node.offset, problem }
}

impl Child for &Node {
    type Error = Fault;

    fn is<T: Layout>(&self) -> bool {
        let named = self.is_named(T::NAME) || find_carried::<T, _, _>(&HasName(self)).is_some();
        named && !self.is_empty_list()
    }

    fn read<T: Layout>(&self) -> Result<T, Fault> {
        match find_carried::<T, _, _>(&ToGeneric(self)) {
            Some(generic) => read_members(&generic?),
            None => read_members(self),
        }
    }
}

fn read_members<T: Layout>(node: &Node) -> Result<T, Fault> {
    if let Content::Leaf(leaf) = &node.content
        && !leaf.text().trim().is_empty()
    {
        return Err(fault(node, format!("{} holds fields and parameters, not a value", T::NAME)));
    }
    T::read(&mut Reader { node, taken: vec![false; node.members().len()] })
}

/// Offers `finder` the extensions that `T` carries, if `T` is one of the two generic forms.
fn find_carried<T: Layout, F, Found>(finder: &F) -> Option<Found>
where
    F: ExtensionFinder<Custom, Found = Found> + ExtensionFinder<CustomMessage, Found = Found>,
{
    match T::WIRE {
        Wire::Parameter(CUSTOM) => Custom::find_extension(finder),
        Wire::Message(CUSTOM) => CustomMessage::find_extension(finder),
        _ => None,
    }
}

/// Finds out whether a node has an extension's name.
struct HasName<'a>(&'a Node);

impl<G> ExtensionFinder<G> for HasName<'_> {
    type Found = ();

    fn try_as<T: Layout>(&self) -> Option<()> {
        self.0.is_named(T::NAME).then_some(())
    }
}

/// Turns the tree of an extension into that of its generic form.
struct ToGeneric<'a>(&'a Node);

impl<G: Carrier> ExtensionFinder<G> for ToGeneric<'_> {
    type Found = Result<Node, Fault>;

    fn try_as<T: Layout>(&self) -> Option<Self::Found> {
        let generic = |typed: T| write::tree(&G::wrap(&typed));
        self.0.is_named(T::NAME).then(|| read_members(self.0).map(generic))
    }
}

struct Reader<'a> {
    node: &'a Node,
    taken: Vec<bool>,
}

impl<'a> Reader<'a> {
    fn untaken(&mut self) -> impl Iterator<Item = (&'a Node, &mut bool)> {
        self.node.members().iter().zip(&mut self.taken).filter(|(_, taken)| !**taken)
    }
}

impl Source for Reader<'_> {
    type Error = Fault;

    fn field<F: Field>(&mut self, name: &'static str) -> Result<F::Value, Fault> {
        let parent = &self.node.name;
        let Some((member, taken)) = self.untaken().find(|(member, _)| member.is_named(name)) else {
            return F::when_absent().ok_or_else(|| self.missing(name));
        };
        *taken = true;
        let Content::Leaf(leaf) = &member.content else {
            return Err(fault(member, format!("{parent}/{name} holds a value, not parameters")));
        };
        F::parse(leaf).map_err(|expected| {
            let shown: String = leaf.text().trim().chars().take(40).collect();
            fault(member, format!("{parent}/{name} is {shown:?}, but must be {expected}"))
        })
    }

    fn reserved(&mut self, _: u32) -> Result<(), Fault> {
        Ok(())
    }

    fn take<T: Member>(&mut self, most: usize) -> Result<Vec<T>, Fault> {
        let read =
            |(member, taken): (&Node, &mut bool)| T::read_if(&member).inspect(|_| *taken = true);
        self.untaken().filter_map(read).take(most).collect()
    }

    fn extra(&mut self) -> Result<Extra, Fault> {
        let raw: Vec<RawParameter> = self.any()?;
        let parent = self.node;
        let Some((stray, _)) = self.untaken().find(|(member, _)| !member.is_empty_list()) else {
            return Ok(raw.into());
        };
        let mut siblings = parent.members().iter().zip(&self.taken);
        let (name, parent) = (&stray.name, &parent.name);
        let problem = if siblings.any(|(member, taken)| *taken && member.is_named(name)) {
            format!("{name} may stand only once in {parent}")
        } else {
            let advice = "write an unknown extension as a Custom parameter";
            format!("{name} is not a member of {parent} ({advice})")
        };
        Err(fault(stray, problem))
    }

    fn missing(&self, label: &'static str) -> Fault {
        fault(self.node, format!("{} lacks its {label}", self.node.name))
    }

    fn allows_empty_lists(&self) -> bool {
        false
    }
}
