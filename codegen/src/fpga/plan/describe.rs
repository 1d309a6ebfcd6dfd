//! What a plan tells people: the names of its parts, its settings and its warnings.

use std::collections::BTreeMap;

use super::{Fifo, Node, Pass, Plan, depths};

/// The keys that only shape the passes that stream images.
const STREAM_KEYS: [&str; 6] =
    ["vector", "port_bits", "burst", "channel_depth", "max_width", "max_height"];

impl Plan<'_> {
    /// What people call a reader, a kernel or a writer of `pass`.
    pub fn name(&self, pass: &Pass, node: Node) -> String {
        match node {
            Node::Reader(at) => format!("read_{}", self.buffers[pass.readers[at].buffer].name),
            Node::Kernel(at) => pass.kernels[at].name.clone(),
            Node::Writer(at) => format!("write_{}", self.buffers[pass.writers[at].buffer].name),
            Node::List(at) => format!("write_{}", self.buffers[pass.lists[at].buffer].name),
        }
    }

    /// What people call a FIFO of `pass`.
    pub fn edge(&self, pass: &Pass, fifo: &Fifo) -> String {
        let [from, to] = [fifo.from, fifo.to].map(|node| self.name(pass, node));
        format!("{from} -> {to} ({})", self.graph[fifo.image].name)
    }

    /// What a FIFO of `pass` carries, and why it is so deep.
    pub(crate) fn explain(&self, pass: &Pass, fifo: &Fifo) -> String {
        let Fifo { full_rate, margin, .. } = fifo;
        let reason = match (fifo.joins_kernels(), margin) {
            _ if matches!(fifo.to, Node::List(_)) => "only the vectors with an entry".to_owned(),
            (false, _) if !self.options.has_stream_ports() => {
                format!("two bursts take {full_rate}")
            }
            (_, 0) => format!("full rate takes {full_rate}"),
            _ => format!("full rate takes {full_rate}, and {margin} more for latency"),
        };
        format!("{}: {reason}.", self.edge(pass, fifo))
    }

    /// Each schedule key that holds, with its value as `--set` takes it.
    pub fn settings(&self) -> BTreeMap<String, String> {
        let is_used = |(key, _): &(String, String)| {
            !self.passes.is_empty()
                || !STREAM_KEYS.contains(&&**key)
                || (key == "max_width" && self.graph.has_scatter())
        };
        let used =
            self.options.settings().filter(is_used).chain(self.options.stage_settings(self.graph));
        let mut settings: BTreeMap<_, _> = used.collect();
        let layout = self.graph.has_channels().then(|| self.options.layout.to_string());
        settings.extend(layout.map(|layout| ("layout".to_owned(), layout)));
        let is_alone = self.options.engines.len() == 1;
        for (&stage, engine) in &self.options.engines {
            for (key, value) in engine.settings().entries() {
                let is_shared = is_alone
                    && settings.get(key.name).is_none_or(|set| *set == value)
                    && (key.name != "unroll" || self.iterations.is_empty());
                let path = if is_shared {
                    key.name.to_owned()
                } else {
                    format!("{}.{}", self.graph[stage].family, key.name)
                };
                settings.insert(path, value);
            }
        }
        settings
    }

    /// What is allowed but unwise, one line each.
    pub fn warnings(&self) -> Vec<String> {
        let board = self.options.board.as_ref();
        let unsuited = board.and_then(|board| board.warning(self.options.target));
        let shallow = self.passes.iter().filter_map(|pass| depths::shortfall(self, pass));
        let shallow = shallow.map(|shortfall| format!("{shortfall}; hardware may stall"));
        let is_alone = |pass: &Pass| {
            pass.tiling().bands < self.options.compute_units && self.options.engines.is_empty()
        };
        let alone = self.passes.iter().any(is_alone).then(|| {
            "a pass with a reduction, a histogram, a list, a scan or a resampling has one compute unit; raise `vector`"
                .to_owned()
        });
        let guessed = self.bank_map.guess().map(|banks| {
            format!(
                "`{}` has more memory ports than one bank takes, so it is wired to DDR[0] to \
                 DDR[{}]; give --board for a card that has other banks",
                self.graph.name(),
                banks - 1
            )
        });
        unsuited.into_iter().chain(guessed).chain(shallow).chain(alone).collect()
    }
}
