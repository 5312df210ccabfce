//! Edits adder trees, and lists the trees that are one edit away from a given one.

use dotcheck_core::unit::{Node, Order, Unit};

/// Returns `tree` and all its descendants, in breadth-first order.
pub fn list_subtrees(tree: &Node) -> Vec<&Node> {
    let mut subtrees = vec![tree];
    let mut index = 0;
    while let Some(&subtree) = subtrees.get(index) {
        subtrees.extend(subtree.get_terms());
        index += 1;
    }
    subtrees
}

/// Returns the nodes from `leaf` up to the root of `tree`, or none if the leaf is not in the tree.
pub fn find_path_to_root<'a>(tree: &'a Node, leaf: &Node) -> Vec<&'a Node> {
    if tree == leaf {
        return vec![tree];
    }
    for term in tree.get_terms() {
        let mut path = find_path_to_root(term, leaf);
        if !path.is_empty() {
            path.push(tree);
            return path;
        }
    }
    Vec::new()
}

/// Returns whether two units differ at most in how their order is spelled.
pub fn has_same_datapath(unit: &Unit, other: &Unit) -> bool {
    let make_order_explicit = |unit: &Unit| {
        let mut explicit = unit.clone();
        explicit.order = Order::Explicit(unit.build_tree()?);
        Some(explicit)
    };
    unit == other
        || (unit.structure.is_tree() && make_order_explicit(unit) == make_order_explicit(other))
}

/// Returns the trees in which the terms of one addition are regrouped.
pub fn list_regrouped_trees(tree: &Node) -> Vec<Node> {
    list_edited_trees(tree, list_regroupings)
}

/// Returns the trees in which one addition of two terms changes between rounded and fused.
pub fn list_trees_with_fusion_toggled(tree: &Node) -> Vec<Node> {
    list_edited_trees(tree, |node| Vec::from_iter(toggle_fusion(node)))
}

/// Returns the trees in which `leaf` is paired with any other subtree, or joins a fused addition.
pub fn list_trees_with_leaf_moved(tree: &Node, leaf: &Node) -> Vec<Node> {
    let Some(remainder) = remove_subtree(tree, leaf) else {
        return Vec::new();
    };
    list_edited_trees(&remainder, |target| {
        let mut replacements = vec![pair_nodes(target, leaf)];
        if matches!(target, Node::Fused(_)) {
            replacements.push(fuse_nodes(target, leaf));
        }
        replacements
    })
}

/// Returns `tree` without `subtree`, or `None` if nothing remains. An addition that is left with
/// one term is replaced by that term.
pub fn remove_subtree(tree: &Node, subtree: &Node) -> Option<Node> {
    if tree == subtree {
        return None;
    }
    let terms = tree.get_terms();
    if terms.is_empty() {
        return Some(tree.clone());
    }
    let mut remaining_terms: Vec<Node> = terms
        .iter()
        .filter_map(|term| remove_subtree(term, subtree))
        .collect();
    if remaining_terms.len() <= 1 {
        return remaining_terms.pop();
    }
    Some(replace_terms(tree, remaining_terms))
}

/// Returns `tree` with `replacement` instead of `subtree`.
pub fn replace_subtree(tree: &Node, subtree: &Node, replacement: &Node) -> Node {
    if tree == subtree {
        return replacement.clone();
    }
    let terms = tree.get_terms();
    if terms.is_empty() {
        return tree.clone();
    }
    let new_terms = terms
        .iter()
        .map(|term| replace_subtree(term, subtree, replacement));
    replace_terms(tree, new_terms.collect())
}

/// Returns the rounded sum of two nodes.
pub fn pair_nodes(left: &Node, right: &Node) -> Node {
    Node::Pair(Box::new([left.clone(), right.clone()]))
}

/// Returns the fused addition of the terms of `target` and `new_term`. A leaf counts as one term.
pub fn fuse_nodes(target: &Node, new_term: &Node) -> Node {
    let mut terms = match target.get_terms() {
        [] => vec![target.clone()],
        terms => terms.to_vec(),
    };
    terms.push(new_term.clone());
    Node::Fused(terms)
}

/// Changes an addition of two terms from rounded to fused, or the reverse.
pub fn toggle_fusion(node: &Node) -> Option<Node> {
    let [left, right] = node.get_terms() else {
        return None;
    };
    Some(match node {
        Node::Pair(_) => Node::Fused(vec![left.clone(), right.clone()]),
        _ => pair_nodes(left, right),
    })
}

/// Returns the variants of an addition in which an inner addition is flattened into it, a term is
/// swapped with a term of an inner addition, or two adjacent terms are added first.
pub fn list_regroupings(addition: &Node) -> Vec<Node> {
    let terms = addition.get_terms();
    let mut variants = Vec::new();
    for (index, term) in terms.iter().enumerate() {
        let inner_terms = term.get_terms();
        let next_index = (index + 1) % terms.len();
        if !inner_terms.is_empty() {
            let flattened = [&terms[..index], inner_terms, &terms[index + 1..]].concat();
            variants.push(replace_terms(addition, flattened));
        }
        let swap_count = if next_index == index {
            0
        } else {
            inner_terms.len().min(2)
        };
        for inner_index in 0..swap_count {
            let mut new_terms = terms.to_vec();
            let mut new_inner_terms = inner_terms.to_vec();
            std::mem::swap(
                &mut new_terms[next_index],
                &mut new_inner_terms[inner_index],
            );
            new_terms[index] = replace_terms(term, new_inner_terms);
            variants.push(replace_terms(addition, new_terms));
        }
        if terms.len() > 2 && next_index > index {
            let pair = [pair_nodes(term, &terms[next_index])];
            let new_terms = [&terms[..index], &pair, &terms[next_index + 1..]].concat();
            variants.push(replace_terms(addition, new_terms));
        }
    }
    variants
}

/// Returns an addition of `terms`. It is fused if `addition` is, or if it has more than two terms.
fn replace_terms(addition: &Node, terms: Vec<Node>) -> Node {
    if matches!(addition, Node::Fused(_)) {
        return Node::Fused(terms);
    }
    match <[Node; 2]>::try_from(terms) {
        Ok(pair) => Node::Pair(Box::new(pair)),
        Err(terms) => Node::Fused(terms),
    }
}

/// Returns every tree in which one subtree is replaced by one of its `list_replacements`.
fn list_edited_trees(tree: &Node, list_replacements: impl Fn(&Node) -> Vec<Node>) -> Vec<Node> {
    let mut trees = Vec::new();
    for subtree in list_subtrees(tree) {
        for replacement in list_replacements(subtree) {
            trees.push(replace_subtree(tree, subtree, &replacement));
        }
    }
    trees
}

#[cfg(test)]
mod tests {
    use dotcheck_core::unit::Key;

    use super::*;

    #[test]
    fn every_edited_tree_adds_each_term_once() {
        let unit: Unit = "ieee:block=6,structure=tree,order=[0+(1+2)+c]+([3+4]+5)"
            .parse()
            .unwrap();
        let tree = unit.build_tree().unwrap();
        let moved = list_trees_with_leaf_moved(&tree, &Node::Product(1));
        assert!(
            moved
                .iter()
                .any(|tree| tree.to_string() == "([0+2+c]+([3+4+1]+5))")
        );
        for edits in [
            moved,
            list_regrouped_trees(&tree),
            list_trees_with_fusion_toggled(&tree),
        ] {
            assert!(!edits.is_empty());
            for edit in edits {
                // Parsing an order rejects a missing or a repeated term.
                let changed = unit.with_change(Key::Order, &edit.to_string()).unwrap();
                assert_eq!(changed.order, Order::Explicit(edit));
            }
        }
    }
}
