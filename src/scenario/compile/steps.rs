//! A list of inputs and operators becomes steps in the order that a task meets them.

use std::{collections::VecDeque, sync::Arc};

use super::{Catalog, Cursor, row_size};
use crate::{
    Result,
    operators::{Build, Exec, JoinBuffer, Physical, Resize, Role, Strategy},
    scenario::{
        format::{Count, Dataset, Join, JoinKey, Names, Operator, Sides, Sort},
        model::Step,
    },
};

/// The steps that compute a dataset; none if it names no input.
pub fn recipe(dataset: &Dataset, catalog: &Catalog<'_>, at: Cursor<'_>) -> Result<Vec<Step>> {
    if dataset.scan.0.is_empty() && dataset.read.0.is_empty() && dataset.operators.is_empty() {
        return Ok(Vec::new());
    }
    compile(&dataset.scan, &dataset.read, &dataset.operators, None, catalog, at)
}

pub fn compile(
    scan: &Names,
    read: &Names,
    operators: &[Operator],
    tasks: Option<Count>,
    catalog: &Catalog<'_>,
    at: Cursor<'_>,
) -> Result<Vec<Step>> {
    let scans = scan.0.iter().map(|name| catalog.find(name, at.key("scan")).map(Step::Scan));
    let reads = read.0.iter().map(|name| catalog.find(name, at.key("read")).map(Step::Read));
    let inputs = scans.chain(reads).collect::<Result<_>>()?;
    let mut builder = Builder { catalog, inputs, named: VecDeque::new(), made_broadcast: false };
    builder.claim_named(operators, at.key("operators"))?;
    let first = match (builder.inputs.pop_front(), tasks) {
        (Some(input), None) => input,
        (None, Some(Count(tasks))) => Step::Tasks(tasks),
        (None, None) => return Err(at.error("this has no input").help("give it `scan` or `read`".to_owned())),
        (Some(_), Some(_)) => {
            let help = "set `splits` or `partitions` on the dataset".to_owned();
            return Err(at.key("tasks").error("a stage takes its task count from its input").help(help));
        }
    };
    let mut steps = builder.chain(first, operators, at.key("operators"))?;
    // Inputs that no join takes stream alongside, as in `zipPartitions`.
    for input in builder.inputs {
        steps.extend([input, Step::Join { kind: None, build_first: false, output: Resize::default() }]);
    }
    if let (true, false, Step::Read(data)) = (builder.made_broadcast, steps.iter().any(needs_shuffle), &steps[0]) {
        steps[0] = Step::Scan(*data);
    }
    Ok(steps)
}

fn needs_shuffle(step: &Step) -> bool {
    match step {
        Step::Tasks(_) | Step::Scan(_) | Step::Read(_) | Step::Broadcast { .. } => false,
        Step::Apply(_) => !step.is(&[Role::Narrow, Role::Partial]),
        Step::Join { .. } | Step::Union => true,
    }
}

struct Builder<'a> {
    catalog: &'a Catalog<'a>,
    /// Inputs that no operator has taken yet.
    inputs: VecDeque<Step>,
    /// The inputs that operators name, in the order that they come.
    named: VecDeque<Step>,
    /// Whether `broadcast = true` took the shuffle out of a join.
    made_broadcast: bool,
}

impl Builder<'_> {
    /// Sets aside the inputs that `with` names. One that is not listed is read through a shuffle.
    fn claim_named(&mut self, operators: &[Operator], at: Cursor<'_>) -> Result<()> {
        for (index, operator) in operators.iter().enumerate() {
            let (with, via) = operator.other_side();
            if let Some(name) = with {
                let data = self.catalog.find(name, at.index(index))?;
                // The first input is the left side's, even in a join of a dataset with itself.
                let listed = self.inputs.iter().rposition(|input| input.input() == Some(data));
                let listed = listed.filter(|_| self.inputs.len() > 1).and_then(|at| self.inputs.remove(at));
                self.named.push_back(listed.unwrap_or(Step::Read(data)));
            }
            self.claim_named(via, at.index(index))?;
        }
        Ok(())
    }

    fn chain(&mut self, input: Step, operators: &[Operator], at: Cursor<'_>) -> Result<Vec<Step>> {
        let mut steps = vec![input];
        for (index, operator) in operators.iter().enumerate() {
            self.add(&mut steps, operator, at.index(index))?;
        }
        Ok(steps)
    }

    fn other_side(&mut self, operator: &Operator, at: Cursor<'_>) -> Result<Vec<Step>> {
        let (with, via) = operator.other_side();
        let input = if with.is_some() { self.named.pop_front() } else { self.inputs.pop_front() };
        let help = || "list it in `read`, or name it by `with`".to_owned();
        let input = input.ok_or_else(|| at.error("this needs a second input").help(help()))?;
        self.chain(input, via, at)
    }

    fn add(&mut self, steps: &mut Vec<Step>, operator: &Operator, at: Cursor<'_>) -> Result<()> {
        match operator.physical() {
            Physical::Unary(exec) if matches!(operator.other_side(), (None, [])) => apply(steps, exec, at),
            Physical::Unary(_) => Err(at.error("only a cogroup or a join has another side")),
            Physical::Join(strategy, join) => {
                let right = self.other_side(operator, at)?;
                self.join(steps, right, strategy, join, at)
            }
            Physical::Union(then) => {
                steps.extend(self.other_side(operator, at)?);
                steps.push(Step::Union);
                then.map_or(Ok(()), |exec| apply(steps, exec, at))
            }
        }
    }

    fn join(
        &mut self,
        left: &mut Vec<Step>,
        mut right: Vec<Step>,
        strategy: Strategy,
        join: &Join,
        at: Cursor<'_>,
    ) -> Result<()> {
        row_size(join.key_size, at, "key_size")?;
        row_size(join.row_size, at, "row_size")?;
        let (build, output) = (Build::new(join), Resize::new(join.rows, join.row_size));

        let stated = strategy == Strategy::Broadcast;
        if !stated && !self.is_marked(&right) && self.is_marked(left) {
            std::mem::swap(left, &mut right);
        }
        if let Some(data) = right[0].input().filter(|_| stated || self.is_marked(&right)) {
            if !stated {
                self.made_broadcast = true;
                left.pop_if(|step| step.is(&[Role::Sort]));
            }
            left.push(Step::Broadcast { data, relation: Some(build), output });
            return Ok(());
        }
        let build_first = strategy == Strategy::ShuffledHash;
        if build_first {
            right.push(Step::Apply(Arc::new(build)));
            std::mem::swap(left, &mut right);
        } else {
            for (steps, side) in [(&mut *left, Sides::Left), (&mut right, Sides::Right)] {
                if join.presorted.is_none_or(|sorted| sorted != side && sorted != Sides::Both) {
                    ensure_sorted(steps, build.key == JoinKey::Long);
                }
            }
            right.push(Step::Apply(Arc::new(JoinBuffer)));
        }
        left.extend(right);
        left.push(Step::Join { kind: Some(join.kind.unwrap_or_default()), build_first, output });
        Ok(())
    }

    /// Whether this side is just a dataset with `broadcast = true`, and what a shuffled join would do to it.
    fn is_marked(&self, side: &[Step]) -> bool {
        side[0].input().is_some_and(|data| self.catalog.datasets[data].broadcast == Some(true))
            && side[1..].iter().all(|step| step.is(&[Role::Narrow, Role::Sort]))
    }
}

fn apply(steps: &mut Vec<Step>, exec: Arc<dyn Exec>, at: Cursor<'_>) -> Result<()> {
    for (key, size) in exec.row_sizes() {
        row_size(size, at, key)?;
    }
    let follows_groups = steps.last().is_some_and(|step| step.properties().buffers_groups);
    if exec.properties().needs_sort && !follows_groups {
        // It sorts by a key and then by an order within that, which rules radix sort out.
        ensure_sorted(steps, false);
    }
    steps.push(Step::Apply(exec));
    Ok(())
}

/// `EnsureRequirements`
fn ensure_sorted(steps: &mut Vec<Step>, radix: bool) {
    if !steps.iter().rfind(|step| !step.is(&[Role::Narrow])).is_some_and(|step| step.is(&[Role::Sort])) {
        steps.push(Step::Apply(Arc::new(Sort { radix: Some(radix) })));
    }
}
