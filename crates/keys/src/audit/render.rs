//! Audits as people read them.

use std::fmt::{self, Display, Formatter};

use super::{Audit, Change, Difference, Libraries, Pins, Score, Tally, Totals};

impl Display for Audit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let here = self.python_here.as_deref().unwrap_or("none");
        match (&self.python_key, self.python_matches) {
            (Some(key), Some(true)) => writeln!(f, "python         {here}, as the key's {key}")?,
            (Some(key), _) => writeln!(f, "python         {here}, but the key has {key}")?,
            (None, _) => writeln!(f, "python         {here}; the key names none")?,
        }
        let counts = counts(self.exact, [self.different.len(), self.missing.len(), self.extra.len()]);
        writeln!(f, "distributions  {counts}")?;
        for (title, tally) in [("from pip", self.from_pip), ("from conda", self.from_conda)] {
            if tally.total > 0 {
                writeln!(f, "{title:<15}{tally} exact")?;
            }
        }
        if !self.unversioned.is_empty() {
            writeln!(f, "not compared   {}, for which the key gives no version", self.unversioned.len())?;
        }
        for (title, libraries) in [("native", &self.native), ("debian", &self.debian)] {
            if *libraries != Libraries::default() {
                writeln!(f, "{title:<15}{libraries}")?;
            }
        }
        if self.replayed {
            writeln!(f, "This environment replays a key, so it is never scored.")?;
        } else if self.date_from_key {
            writeln!(f, "The plan was made as of a key's date.")?;
        }
        for group in &self.groups {
            let wanted = group.wanted.as_ref().map(|wanted| format!("  ({wanted})")).unwrap_or_default();
            writeln!(f, "\n{}{wanted}", group.requirement)?;
            group.differences.iter().try_for_each(|difference| writeln!(f, "  {difference}"))?;
        }
        Ok(())
    }
}

fn counts(exact: usize, [different, missing, extra]: [usize; 3]) -> String {
    format!("{exact} exact, {different} different, {missing} missing, {extra} extra")
}

impl Display for Libraries {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&counts(self.exact, [self.different.len(), self.missing.len(), self.extra.len()]))
    }
}

impl Display for Difference {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [key, here] = [&self.key, &self.here].map(|version| version.as_deref().unwrap_or("one"));
        match self.change {
            Change::Missing => write!(f, "{:<28} missing; the key has {key}", self.name),
            Change::Extra => write!(f, "{:<28} {here}; not in the key", self.name),
            _ => write!(f, "{:<28} {here}; the key has {key}", self.name),
        }
    }
}

impl Display for Tally {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.exact, self.total)?;
        match self.total {
            0 => Ok(()),
            total => write!(f, " ({:.1}%)", 100.0 * self.exact as f64 / total as f64),
        }
    }
}

impl Display for Pins {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [dataset, snapshot] = [&self.dataset, &self.snapshot].map(|pin| pin.as_deref().unwrap_or("none"));
        write!(f, "data set {dataset}, snapshot {snapshot}, envbuild {}", self.envbuild)
    }
}

impl Display for Totals {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let of_rows = |exact| Tally { exact, total: self.rows };
        writeln!(f, "  agree in full       {}", of_rows(self.agree))?;
        match self.python_named {
            0 => writeln!(f, "  python matches      no key names one")?,
            total => writeln!(f, "  python matches      {}", Tally { exact: self.python_matches, total })?,
        }
        writeln!(f, "  exact, from pip     {}", self.from_pip)?;
        writeln!(f, "  exact, from conda   {}", self.from_conda)?;
        writeln!(f, "  as of a key's date  {}", of_rows(self.date_from_key))
    }
}

impl Display for Score {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let kinds = [
            ("with a spec", &self.with_spec),
            ("from evidence alone", &self.from_evidence),
            ("replayed from a key (not a score)", &self.replayed),
        ];
        for (title, totals) in kinds.iter().filter(|(_, totals)| totals.rows > 0) {
            writeln!(f, "{title}\n{totals}")?;
        }
        if !self.unrecorded.is_empty() {
            writeln!(f, "{} more rows came to no record\n", self.unrecorded.len())?;
        }
        writeln!(f, "{}", self.pins)
    }
}
