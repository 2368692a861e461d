package dev.watchkeeper.internal;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Probe;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.controller.internal.spec.SiteSpec;
import dev.watchkeeper.controller.internal.spec.SourceSpec;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.parts.internal.finalizer.Finalizer;
import dev.watchkeeper.parts.internal.poll.ObjectPoll;
import dev.watchkeeper.parts.internal.poll.SharedPoll;
import dev.watchkeeper.parts.internal.sweep.OutsideSystem;
import dev.watchkeeper.parts.internal.sweep.SweepSpec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Everything that the user has said of a controller: of its kernel, and of its parts. */
final class Declaration<T extends HasMetadata> extends ControllerSpec<T> {
    final SiteSpec<T> inMembers = new SiteSpec<>();
    final List<SharedPoll.Spec> polls = new ArrayList<>();
    final List<ObjectPoll.Spec<T>> objectPolls = new ArrayList<>();
    final List<Probe<T, OutsideSystem>> systems = new ArrayList<>();
    final List<SweepSpec> sweeps = new ArrayList<>();
    boolean reportsReady;
    boolean plannable;

    /** If so, each member cluster is the home of a controller of its own. */
    boolean onEveryMember;

    @Nullable
    String pausedBy;

    @Nullable
    BiConsumer<Context<T>, Throwable> onFailure;

    @Nullable
    Finalizer<T> finalizer;

    @Nullable
    Action<Snapshot<T>> onDeleted;

    Declaration(Watch<T> watch) {
        super(watch);
    }

    boolean hasChildrenElsewhere() {
        return home.hasChildrenElsewhere() || inMembers.hasChildrenElsewhere();
    }

    boolean needsReceipts() {
        return !systems.isEmpty() || sweeps.stream().anyMatch(SweepSpec::needsEvidence);
    }

    /** Whether it keeps witnesses or receipts. */
    boolean keepsEvidence() {
        return hasChildrenElsewhere() || needsReceipts();
    }

    boolean hasChildren() {
        return inMembers.hasChildrenElsewhere() || home.sources.stream().anyMatch(SourceSpec::isOfChildren);
    }
}
