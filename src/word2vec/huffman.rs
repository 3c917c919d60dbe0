//! Huffman's optimal prefix code, as a tree that hierarchical softmax can walk.

use std::collections::VecDeque;

/// One step of a symbol's code: an inner node of the tree, and the way taken there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branch {
    /// The inner node, below [`Huffman::nodes`].
    pub node: usize,
    /// The bit that this step adds to the code.
    pub bit: bool,
}

/// A prefix code of least mean length for symbols `0..n` with given counts (Huffman, 1952).
///
/// Each symbol and node stores only its parent, so memory is linear in `n` and a code may be of
/// any length. Building takes O(n log n), and equal counts always give the same code.
///
/// ```
/// use tercet::word2vec::Huffman;
///
/// let coder = Huffman::new(&[8, 4, 1, 1]);
/// assert_eq!([0, 1, 2, 3].map(|symbol| coder.path(symbol).count()), [1, 2, 3, 3]);
///
/// let mut bits = coder.code(2).into_iter().chain(coder.code(0));
/// assert_eq!(coder.decode(&mut bits), Some(2));
/// assert_eq!(coder.decode(&mut bits), Some(0));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Huffman {
    above_symbol: Vec<Link>,
    above_node: Vec<Link>,
    /// The two children of each node. Nodes are numbered as they are made, so the root is last.
    children: Vec<[Tree; 2]>,
}

/// A parent and the bit that leads down from it, packed so that the whole tree stays in cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Link(u32);

impl Link {
    const ROOT: Self = Self(u32::MAX);

    #[inline]
    fn branch(self) -> Option<Branch> {
        (self != Self::ROOT).then_some(Branch { node: self.0 as usize / 2, bit: self.0 % 2 == 1 })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Tree {
    Symbol(u32),
    Node(u32),
}

impl Huffman {
    /// The code for symbols with these counts.
    pub fn new(counts: &[u64]) -> Self {
        Self::default().grown(&[], counts)
    }

    /// A code for more symbols, in which this whole tree is one subtree and keeps its node
    /// numbers, so that what was learnt about its nodes stays true. Old symbol `s` becomes
    /// `renamed[s]`.
    pub(super) fn grown(&self, renamed: &[u32], counts: &[u64]) -> Self {
        let rename = |tree| match tree {
            Tree::Symbol(old) => Tree::Symbol(renamed[old as usize]),
            node => node,
        };
        let mut children: Vec<_> = self.children.iter().map(|pair| pair.map(rename)).collect();
        let mut loose: Vec<_> = counts.iter().map(|&count| Some(u128::from(count))).collect();
        let old_weight = renamed.iter().filter_map(|&s| loose[s as usize].take()).sum();
        let mut leaves: Vec<_> = (0..)
            .zip(loose)
            .filter_map(|(symbol, weight)| Some((weight?, Tree::Symbol(symbol))))
            .chain(self.root().map(|root| (old_weight, rename(root))))
            .collect();
        leaves.sort_by_key(|&(weight, _)| weight);

        // Merged trees come out in rising weight, so the lightest tree heads one of two queues.
        let (mut leaves, mut merged) = (VecDeque::from(leaves), VecDeque::new());
        while let [Some(first), Some(second)] =
            [(); 2].map(|()| pop_lightest(&mut leaves, &mut merged))
        {
            merged.push_back((first.0 + second.0, Tree::Node(children.len() as u32)));
            children.push([first.1, second.1]);
        }
        Self::from_children(counts.len(), children)
    }

    fn from_children(symbols: usize, children: Vec<[Tree; 2]>) -> Self {
        let mut above_symbol = vec![Link::ROOT; symbols];
        let mut above_node = vec![Link::ROOT; children.len()];
        for (link, child) in (0..).map(Link).zip(children.as_flattened()) {
            match *child {
                Tree::Symbol(symbol) => above_symbol[symbol as usize] = link,
                Tree::Node(node) => above_node[node as usize] = link,
            }
        }
        Self { above_symbol, above_node, children }
    }

    /// The children of each node in turn: a symbol as itself, a node after all the symbols.
    pub(super) fn to_numbers(&self) -> Vec<u32> {
        let number = |child: &Tree| match *child {
            Tree::Symbol(symbol) => symbol,
            Tree::Node(node) => self.symbols() as u32 + node,
        };
        self.children.as_flattened().iter().map(number).collect()
    }

    /// The reverse of [`to_numbers`](Self::to_numbers), if they are a tree of these symbols.
    pub(super) fn from_numbers(symbols: usize, numbers: &[u32]) -> Option<Self> {
        let mut is_loose = vec![true; symbols];
        let mut children = Vec::new();
        for pair in numbers.as_chunks::<2>().0 {
            for &child in pair {
                std::mem::take(is_loose.get_mut(child as usize)?).then_some(())?;
            }
            is_loose.push(true);
            children.push(
                pair.map(|n| n.checked_sub(symbols as u32).map_or(Tree::Symbol(n), Tree::Node)),
            );
        }
        (children.len() + 1 == symbols).then(|| Self::from_children(symbols, children))
    }

    fn root(&self) -> Option<Tree> {
        match self.symbols() {
            0 => None,
            1 => Some(Tree::Symbol(0)),
            _ => Some(Tree::Node(self.nodes() as u32 - 1)),
        }
    }

    /// The number of symbols.
    pub fn symbols(&self) -> usize {
        self.above_symbol.len()
    }

    /// The number of inner nodes: one fewer than the symbols.
    pub fn nodes(&self) -> usize {
        self.children.len()
    }

    /// The branches from a symbol up to the root; none if there is no such symbol.
    #[inline]
    pub fn path(&self, symbol: usize) -> impl Iterator<Item = Branch> {
        let first = self.above_symbol.get(symbol).and_then(|link| link.branch());
        std::iter::successors(first, |branch| self.above_node[branch.node].branch())
    }

    /// A symbol's bits, from the root down; none if there is no such symbol.
    pub fn code(&self, symbol: usize) -> Vec<bool> {
        let mut bits: Vec<_> = self.path(symbol).map(|branch| branch.bit).collect();
        bits.reverse();
        bits
    }

    /// Takes one code off the front of `bits`, or gives `None` if they run out first. The code
    /// of a lone symbol is empty.
    pub fn decode(&self, bits: &mut impl Iterator<Item = bool>) -> Option<usize> {
        let mut tree = self.root()?;
        loop {
            match tree {
                Tree::Symbol(symbol) => return Some(symbol as usize),
                Tree::Node(node) => tree = self.children[node as usize][usize::from(bits.next()?)],
            }
        }
    }
}

type Queue = VecDeque<(u128, Tree)>;

fn pop_lightest(leaves: &mut Queue, merged: &mut Queue) -> Option<(u128, Tree)> {
    match (leaves.front(), merged.front()) {
        (Some(leaf), Some(tree)) if tree.0 < leaf.0 => merged.pop_front(),
        _ => leaves.pop_front().or_else(|| merged.pop_front()),
    }
}
