"""What ``ontology`` adds to the daemon."""

from ..operations import Wiring
from ..operations.host import ERASING
from ..operations.setup import SETUP_STEPS
from . import erasure, following, forgetting, hygiene, names, proposals, user_store
from .anchors import commands as anchor_commands
from .anchors import staleness
from .edits import aspects, assertions, links, stream
from .edits import claims as edit_claims
from .edits import entities as edit_entities
from .exporting import export
from .extraction import operation as extraction_operation
from .importing import operation as importing_operation
from .importing.formats.export import OwnExport
from .importing.formats.mcp_memory import McpMemory
from .importing.formats.memories import Memories
from .importing.formats.notes import Html, Markdown, Notebook, Pdf, Text
from .importing.formats.signet import SignetDatabase, SignetExport
from .importing.formats.tables import Tables
from .importing.registry import FORMATS
from .reading import claims as reading_claims
from .reading import entities as reading_entities
from .reading import provenance
from .rules import book
from .rules import commands as rule_commands
from .sharing import commands as sharing_commands
from .sharing import exchange
from .transcripts.formats import TRANSCRIPTS

WIRING = Wiring(
    operations=[
        anchor_commands.ListStale,
        anchor_commands.Confirm,
        aspects.CreateAspect,
        aspects.RenameAspect,
        aspects.ArchiveAspect,
        assertions.AddAssertion,
        assertions.ArchiveAssertion,
        edit_claims.SetClaim,
        edit_claims.AddClaim,
        edit_claims.SupersedeClaim,
        edit_claims.RestoreClaim,
        edit_claims.ArchiveClaim,
        edit_entities.CreateEntity,
        edit_entities.RenameEntity,
        edit_entities.AliasEntity,
        edit_entities.PinEntity,
        edit_entities.UnpinEntity,
        edit_entities.ArchiveEntity,
        edit_entities.RestoreEntity,
        edit_entities.MergeEntities,
        edit_entities.UnmergeEntity,
        links.CreateLink,
        links.UpdateLink,
        links.ArchiveLink,
        stream.Apply,
        export.Export,
        extraction_operation.Extract,
        forgetting.Forget,
        hygiene.Hygiene,
        hygiene.Consolidate,
        importing_operation.Import,
        proposals.ListProposals,
        proposals.ShowProposal,
        proposals.ApplyProposals,
        proposals.RejectProposals,
        reading_claims.ListClaims,
        reading_claims.ListAttributes,
        reading_claims.ListAspects,
        reading_claims.ListGroups,
        reading_claims.Tree,
        reading_entities.ListEntities,
        reading_entities.ShowEntity,
        reading_entities.Stats,
        provenance.History,
        provenance.Why,
        provenance.ListAssertions,
        provenance.ListConflicts,
        provenance.ListMemories,
        provenance.ListSources,
        rule_commands.ListRules,
        rule_commands.AddRule,
        rule_commands.RemoveRule,
        sharing_commands.Share,
        user_store.ListHeldClaims,
    ],
    services=[
        erasure.Erasures,
        names.Names,
        book.Rules,
        exchange.Exchange,
        staleness.Anchors,
    ],
    around=[exchange.keep_in_step],
    settings=[
        following.RepositorySettings,
    ],
    extensions=[
        ERASING.with_items(erasure.follow_erasure),
        SETUP_STEPS.with_items(sharing_commands.read_at_init),
        FORMATS.with_items(
            *TRANSCRIPTS.values(),
            Html,
            Markdown,
            McpMemory,
            Memories,
            Notebook,
            OwnExport,
            Pdf,
            SignetDatabase,
            SignetExport,
            Tables,
            Text,
        ),
    ],
)
