"""The list of the kinds of evidence."""

from workbench.methods.anchoring.evidence.agp.kind import AgpEvidenceKind
from workbench.methods.anchoring.evidence.clones.kind import CloneEvidenceKind
from workbench.methods.anchoring.evidence.genetic.kind import GeneticEvidenceKind
from workbench.methods.anchoring.evidence.interface import EvidenceKind
from workbench.methods.anchoring.evidence.optical.kind import OpticalEvidenceKind

# In linking order: clone maps locate markers, and markers help the optical alignment.
EVIDENCE_KINDS: dict[str, EvidenceKind] = {
    kind.name: kind
    for kind in (
        CloneEvidenceKind(),
        GeneticEvidenceKind(),
        OpticalEvidenceKind(),
        AgpEvidenceKind(),
    )
}
