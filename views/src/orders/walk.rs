//! Finds the orders that are in several lists. The lists are walked together, each skipping to the
//! next number that could still be in all the others. So the cost follows the rarest list, and not
//! the size of the shop.

use std::collections::{BTreeMap, VecDeque};

use super::block::{BLOCK_ORDERS, Members};
use super::{List, Status};
use crate::{Set, ViewError};

const LIST_STEP: usize = 128;

/// Which orders come first.
#[derive(Clone, Copy, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    #[default]
    Newest,
    Oldest,
}

pub(super) type Listed<'a> = (List<'a>, &'a Set);

pub(super) struct Walk<'a> {
    /// Each list and the set that has it, with what has been read of it and not yet passed.
    lists: Vec<(Listed<'a>, VecDeque<(u64, String)>)>,
    /// The orders that may match, by block, unless any may.
    blocks: Option<BTreeMap<u64, Members>>,
    course: Course,
    /// The next number that could be in every list. The walk has ended once there is none.
    at: Option<u64>,
}

/// The numbers from 1 to `last`, in one direction.
#[derive(Clone, Copy)]
pub(super) struct Course {
    pub sort: Sort,
    pub last: u64,
}

impl Course {
    fn after(self, number: Option<u64>) -> Option<u64> {
        let next = match self.sort {
            Sort::Newest => self.last.min(number.unwrap_or(u64::MAX).saturating_sub(1)),
            Sort::Oldest => number.unwrap_or(0).saturating_add(1),
        };
        (1..=self.last).contains(&next).then_some(next)
    }

    /// Rises along the course.
    fn step_of(self, number: u64) -> u64 {
        match self.sort {
            Sort::Newest => u64::MAX - number,
            Sort::Oldest => number,
        }
    }

    /// The next orders of a list. Any pending order may be unpaid, so those count as listed there.
    async fn read(
        self,
        list: List<'_>,
        set: &Set,
        from: u64,
    ) -> Result<Vec<(u64, String)>, ViewError> {
        let to = match self.sort {
            Sort::Newest => 0,
            Sort::Oldest => self.last,
        };
        let mut found = list.read(set, from, to, LIST_STEP).await?;
        if list == List::Unpaid {
            found.extend(List::Status(Status::Pending).read(set, from, to, LIST_STEP).await?);
            found.sort_unstable_by_key(|(number, _)| self.step_of(*number));
            found.dedup();
            found.truncate(LIST_STEP);
        }
        Ok(found)
    }

    /// The first number from `from` on that the blocks allow.
    fn first_among(self, blocks: &BTreeMap<u64, Members>, from: u64) -> Option<u64> {
        let numbers = |(&block, members): (&u64, &Members)| {
            let members = *members;
            (block * BLOCK_ORDERS..(block + 1) * BLOCK_ORDERS).filter(move |&it| members.has(it))
        };
        let is_ahead = |number: &u64| self.step_of(*number) >= self.step_of(from);
        let block = from / BLOCK_ORDERS;
        let found = match self.sort {
            Sort::Newest => blocks.range(..=block).flat_map(numbers).rfind(is_ahead),
            Sort::Oldest => blocks.range(block..).flat_map(numbers).find(is_ahead),
        };
        found.filter(|number| (1..=self.last).contains(number))
    }
}

impl<'a> Walk<'a> {
    /// There must be a list.
    pub fn new(
        lists: Vec<Listed<'a>>,
        blocks: Option<BTreeMap<u64, Members>>,
        course: Course,
        after: Option<u64>,
    ) -> Self {
        let lists = lists.into_iter().map(|list| (list, VecDeque::new())).collect();
        Self { lists, blocks, course, at: course.after(after) }
    }

    /// The id of the next order that is in every list.
    pub async fn next(&mut self) -> Result<Option<String>, ViewError> {
        let course = self.course;
        let allowed = |at| self.blocks.as_ref().map_or(Some(at), |all| course.first_among(all, at));
        'leap: while let Some(at) = self.at.and_then(allowed) {
            for ((list, set), read) in &mut self.lists {
                let is_passed = |(it, _): &(u64, _)| course.step_of(*it) < course.step_of(at);
                read.drain(..read.partition_point(is_passed));
                if read.is_empty() {
                    *read = course.read(*list, set, at).await?.into();
                }
                self.at = read.front().map(|(number, _)| *number);
                if self.at != Some(at) {
                    continue 'leap;
                }
            }
            self.at = course.after(Some(at));
            return Ok(self.lists[0].1.pop_front().map(|(_, id)| id));
        }
        Ok(None)
    }
}
