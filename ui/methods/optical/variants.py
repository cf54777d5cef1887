"""The table of variants, and the molecules that support and oppose the selected one."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

from PySide6.QtWidgets import QSplitter

from ui.methods.optical.stack_plot import StackPlot
from ui.methods.optical.variant_filters import ALL_KINDS, VariantFilterBar
from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets import theme
from ui.widgets.background import LatestTaskRunner
from ui.widgets.controls import ChoiceBox, ElidedLabel, create_button, create_label, create_splitter
from ui.widgets.legend import LegendEntry
from ui.widgets.table import TableWidget
from workbench.compute.jobs import Job
from workbench.core.array_types import IntArray
from workbench.maps.doubts import Decision, decide
from workbench.methods.optical.datasets import RegionTrack, format_contig_title
from workbench.methods.optical.plugin import has_variants, is_alignment, is_assembly, is_called
from workbench.methods.optical.review.stacks import DISPLACED, MATCHED, UNMATCHED, MoleculeStack
from workbench.methods.optical.review.variants.listing import AnnotatedVariants, VariantListing
from workbench.methods.optical.review.variants.report import describe_variant
from workbench.methods.optical.schema import get_optical_model
from workbench.methods.optical.variants import records
from workbench.methods.optical.variants.records import ImportedVariants, Variant, VariantFlank
from workbench.methods.optical.variants.triage import number_duplicates

if TYPE_CHECKING:
    from workbench.methods.optical.review.molecule_analyzer import MoleculeAnalyzer

OWN_SOURCE = "This map"
COLUMN_HINTS = {
    "for": "Molecules that show the variant.",
    "against": "Molecules that show the other allele.",
    "start": "The likeliest position between the flanking sites, in bp.",
    "VAF": "The fraction of chromosome copies that carry the variant.",
}


def _get_imported_sets(session: Session) -> dict[str, Sequence[Variant]]:
    """Return the project's SMAP files by name, without the one that the map itself shows."""
    map, sets = session.map, []
    own = get_optical_model(map).variants if is_alignment(map) else None
    for dataset in reversed(session.project.datasets):
        if isinstance(dataset, ImportedVariants) and dataset.id != map.datasets[0]:
            is_own = own and len(own) == len(dataset) and own[0].key == dataset.variants[0].key
            sets += [] if is_own else [dataset]
    names = number_duplicates([OWN_SOURCE, *(dataset.name for dataset in sets)])[1:]
    return {name: dataset.variants for name, dataset in zip(names, sets, strict=True)}


def _get_other_samples(session: Session) -> dict[str, Sequence[Variant]]:
    """Return the variants that were called from other molecules in this project, by map name."""
    return {
        map.name: variants
        for map in session.project.maps
        if map.method == "optical"
        and (is_called(map) or is_assembly(map))
        and map.datasets[0] != session.map.datasets[0]
        and (variants := get_optical_model(map).variants) is not None
    }


class VariantsView(View):
    name, title = "variants", "Variants"
    observed_changes = (
        SessionChange.EDIT | SessionChange.PROJECT | SessionChange.DOUBT | SessionChange.SELECTION
    )

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.annotated: AnnotatedVariants | None = None
        self.listing: VariantListing | None = None
        self.variant: Variant | None = None
        self._follows_doubt = False
        self.source = ChoiceBox(self._request_variants)
        self.filters = VariantFilterBar(self._request_listing)
        self.variant_table = TableWidget(COLUMN_HINTS)
        self.plot = StackPlot()
        self.partner_plot = StackPlot()  # the second breakpoint, if it is far from the first
        self.count_label = create_label(role="muted")
        self.summary = ElidedLabel()
        self.accept_button = create_button(
            "Accept", partial(self._record_decision, Decision.ACCEPTED), "It is real."
        )
        self.reject_button = create_button(
            "Reject",
            partial(self._record_decision, Decision.REJECTED),
            "It is left out of SMAP, and marked in VCF.",
        )
        self._listing_runner = LatestTaskRunner(self, self.summary.set_full_text)
        self._stack_runner = LatestTaskRunner(self, self.summary.set_full_text)
        buttons = self.accept_button, self.reject_button
        for control in (self.source, self.count_label, self.summary, *buttons):
            self.controls.addWidget(control, int(control is self.summary))
        self._plots: QSplitter = create_splitter(self.plot, self.partner_plot, 0.5)
        self.body.addWidget(self.filters)
        self.body.addWidget(create_splitter(self.variant_table, self._plots, 0.5), 1)
        self.variant_table.rows_selected.connect(self._on_rows_selected)
        for plot in (self.plot, self.partner_plot):
            plot.picked.connect(lambda molecule: session.select_items([molecule]))

    @classmethod
    def supports_map(cls, session: Session) -> bool:
        return has_variants(session.map) or bool(_get_imported_sets(session))

    def refresh_content(self) -> None:
        for plot in (self.plot, self.partner_plot):
            plot.outline_molecules(self.session.selected_items.tolist())
        self._follows_doubt |= SessionChange.DOUBT in self.pending_changes
        if self.pending_changes & (SessionChange.MAP | SessionChange.EDIT | SessionChange.PROJECT):
            imported = list(_get_imported_sets(self.session))
            self.source.set_options([OWN_SOURCE] * has_variants(self.session.map) + imported)
            self.source.setVisible(bool(imported))
            self._request_variants()
        elif self._follows_doubt:
            self._follow_doubt()

    def _request_variants(self) -> None:
        session, map = self.session, self.session.map
        analyzer = cast("MoleculeAnalyzer", session.analyzer)
        controls = _get_imported_sets(session)
        imported = controls.pop(self.source.currentText(), None)
        controls |= _get_other_samples(session)
        tracks = [entry for entry in session.project.datasets if isinstance(entry, RegionTrack)]

        def annotate_variants(job: Job) -> AnnotatedVariants:
            if imported is not None:  # Its contig ids may be those of another reference.
                return AnnotatedVariants(imported, map, None, tracks, controls)
            variants = analyzer.get_variants(map, job)
            return AnnotatedVariants(variants, map, analyzer.reference, tracks, controls)

        self.submit_task(annotate_variants, self._show_annotated)

    def _show_annotated(self, annotated: AnnotatedVariants) -> None:
        self.annotated = annotated
        self.filters.show_choices(annotated)
        self._request_listing()

    def _request_listing(self) -> None:
        if annotated := self.annotated:
            filters = self.filters
            limits = filters.get_filter(annotated)
            choices = filters.track.currentText(), filters.sample.currentText()
            self._listing_runner.submit_task(
                lambda _: annotated.build_listing(limits, *choices), self._show_listing
            )

    def _show_listing(self, listing: VariantListing) -> None:
        self.listing = listing
        self.count_label.setText(f"{len(listing.variants):,} of {listing.total_count:,} listed.")
        self.variant_table.show_columns(listing.table)
        self._plots.setVisible("for" in listing.table)
        self._show_variant(self._find_row(self.variant.title if self.variant else "") or 0)
        if self._follows_doubt:
            self._follow_doubt()

    def _find_row(self, title: str) -> int | None:
        variants = self.listing.variants if self.listing and title else ()
        return next((row for row, entry in enumerate(variants) if entry.title == title), None)

    def _follow_doubt(self) -> None:
        if not self.listing:
            return
        doubt, self._follows_doubt = self.session.doubt, False
        if doubt and doubt.type == records.VARIANT_DOUBT_KIND:
            if (row := self._find_row(doubt.names[0])) is not None:
                self._show_variant(row)
            elif self.filters.kind.currentText() != ALL_KINDS:
                self._follows_doubt = True
                self.filters.kind.setCurrentText(ALL_KINDS)
            else:
                self.summary.set_full_text("The filters hide the variant of the review queue.")

    def _on_rows_selected(self, rows: IntArray) -> None:
        if len(rows):
            self._show_variant(int(rows[0]))
            if self.variant and len(self.variant.supporting):
                self.session.select_items(self.variant.supporting)

    def _show_variant(self, row: int) -> None:
        assert self.listing
        self.variant = variant = self.listing.variants[row] if self.listing.variants else None
        for control in (self.accept_button, self.reject_button):
            control.setEnabled(variant is not None and not self.session.project.read_only)
        joined = variant and self.listing.table["joined_to"][row]
        description = describe_variant(variant) if variant else "There is no such variant."
        self.summary.set_full_text(
            f"{description} It leads to {joined}." if joined else description
        )
        self._stack_runner.cancel_task()
        for plot in (self.plot, self.partner_plot):
            plot.stack = None
            plot.axes.request_repaint()
        if variant:
            self.variant_table.highlight_rows([row])
        if variant and len(variant.supporting):
            analyzer = cast("MoleculeAnalyzer", self.session.analyzer)
            self._stack_runner.submit_task(
                partial(analyzer.build_variant_stacks, variant), self._show_stacks
            )

    def _show_stacks(self, stacks: list[tuple[VariantFlank, MoleculeStack]]) -> None:
        assert self.annotated
        colours = theme.get_colours()
        fill_keys = [
            LegendEntry("for", theme.with_opacity(colours.warning, 0.3)),
            LegendEntry("against", theme.with_opacity(colours.neutral, 0.3)),
        ]
        sites = {
            MATCHED: LegendEntry("site in place", colours.get_series_colour(0), "line"),
            DISPLACED: LegendEntry("displaced", colours.get_series_colour(5), "line"),
            UNMATCHED: LegendEntry("not in the reference", colours.muted, "line"),
        }
        self.partner_plot.setVisible(len(stacks) > 1)
        for plot, (flank, stack) in zip((self.plot, self.partner_plot), stacks, strict=False):
            name = format_contig_title(self.annotated.names.get_name(flank.reference))
            plot.show_stack(stack, self.session.map.items, fill_keys, sites, name)

    def _record_decision(self, decision: Decision) -> None:
        if self.variant:
            self.session.apply_edit(
                partial(decide, doubt=self.variant.to_doubt(), decision=decision)
            )
