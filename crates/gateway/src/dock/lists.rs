//! The open shipments' lists, by pallet and by EPC.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use tagvouch_gen2::{Epc, EpcPrefix};
use tagvouch_model::Item;
use tagvouch_registry::Shipment;

use super::products;

/// The items of one shipment that have the same pallet, or none.
#[derive(Debug)]
pub(crate) struct Pallet {
    pub(crate) shipment: Shipment,
    pub(super) name: Option<Arc<str>>,
    pub(super) items: Vec<Item>,
    /// Where their EPCs lie.
    pub(crate) products: Vec<EpcPrefix>,
}

#[derive(Debug, Default)]
pub(crate) struct Lists {
    /// Those of the newest shipment first.
    pub(super) pallets: Vec<Arc<Pallet>>,
    /// An EPC's places: a pallet's index, and the item's on it.
    places: HashMap<Epc, Vec<(usize, usize)>>,
}

impl Pallet {
    pub(super) fn all(shipment: &Shipment, items: Vec<Item>) -> Vec<Arc<Self>> {
        let groups = items.into_iter().into_group_map_by(|item| item.pallet.clone());
        let groups = groups.into_iter().sorted_by(|one, other| one.0.cmp(&other.0));
        let pallet = |(name, items): (_, Vec<Item>)| {
            let products = products::few(items.iter().map(|item| products::of_epc(&item.epc)));
            Self { shipment: shipment.clone(), name, items, products }.into()
        };
        groups.map(pallet).collect()
    }
}

impl Lists {
    pub(super) fn new(pallets: Vec<Arc<Pallet>>) -> Self {
        let mut places = HashMap::<Epc, Vec<_>>::new();
        for (at, pallet) in pallets.iter().enumerate() {
            for (line, item) in pallet.items.iter().enumerate() {
                places.entry(item.epc).or_insert_with(|| Vec::with_capacity(1)).push((at, line));
            }
        }
        Self { pallets, places }
    }

    pub(super) fn epcs(&self) -> impl Iterator<Item = Epc> {
        self.places.keys().copied()
    }

    pub(crate) fn of_shipments(&self, names: &[String]) -> impl Iterator<Item = &Arc<Pallet>> {
        self.pallets.iter().filter(|pallet| names.contains(&pallet.shipment.name))
    }

    /// Each pallet that lists this EPC, with its item.
    pub(crate) fn find(&self, epc: &Epc) -> impl Iterator<Item = (&Arc<Pallet>, &Item)> {
        let places = self.places.get(epc).into_iter().flatten();
        places.map(|&(at, line)| (&self.pallets[at], &self.pallets[at].items[line]))
    }

    /// The pallet that has most of these tags. Of equals it is the smallest, and then the newest.
    pub(super) fn best_for<'a>(&self, epcs: impl Iterator<Item = &'a Epc>) -> Option<&Arc<Pallet>> {
        let counts =
            epcs.filter_map(|epc| self.places.get(epc)).flatten().counts_by(|place| place.0);
        let rank =
            |&(at, count): &(usize, usize)| (Reverse(count), self.pallets[at].items.len(), at);
        counts.into_iter().min_by_key(rank).map(|(at, _)| &self.pallets[at])
    }
}
