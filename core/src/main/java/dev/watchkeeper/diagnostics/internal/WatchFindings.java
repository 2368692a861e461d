package dev.watchkeeper.diagnostics.internal;

import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.informer.internal.delivery.InformerStatus;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.Collectors;

/** Findings about one cluster's informers that cannot see. Those with one cause make one finding. */
final class WatchFindings {
    private static final int LINES_SHOWN = 10;

    private WatchFindings() {}

    /** Until {@code warmedUp}, an informer that has not synced yet is given time. */
    static List<Finding> of(List<InformerStatus> statuses, String member, boolean warmedUp) {
        return statuses.stream()
                .filter(status -> !status.ready()
                        && (status.synced() || status.cause() != InformerStatus.Cause.SERVER || warmedUp))
                .collect(Collectors.groupingBy(WatchFindings::causeOf, LinkedHashMap::new, Collectors.toList()))
                .values()
                .stream()
                .map(group -> finding(group, member))
                .toList();
    }

    /**
     * One role is missing, or one server is away; but each API group is installed by itself, and each handler is one.
     */
    private static List<Object> causeOf(InformerStatus status) {
        return List.of(
                status.cause(),
                switch (status.cause()) {
                    case NOT_SERVED -> status.name().replaceFirst("[ /].*", "");
                    case HANDLER -> status.name();
                    default -> "";
                });
    }

    private static Finding finding(List<InformerStatus> group, String member) {
        InformerStatus first = group.get(0);
        String evidence = group.stream()
                .limit(LINES_SHOWN)
                .map(status -> (group.size() > 1 ? status.name() + ": " : "")
                        + status.problem()
                        + (status.cause() == InformerStatus.Cause.SERVER
                                ? " (last proven contact "
                                        + status.sinceContact().toSeconds() + " s ago)"
                                : ""))
                .collect(Collectors.joining(
                        "\n", "", group.size() > LINES_SHOWN ? "\nand " + (group.size() - LINES_SHOWN) + " more" : ""));
        String subject = group.size() == 1
                ? first.name()
                : group.size() + " watches" + (member.isEmpty() ? "" : " of the member " + member);
        BiFunction<String, String, Finding> finding =
                (code, remedy) -> new Finding(code, Finding.Severity.CRITICAL, subject, true, evidence, remedy);
        return switch (first.cause()) {
            case FORBIDDEN -> finding.apply("forbidden-watch", "Grant list and watch; it then starts by itself.");
            case NOT_SERVED ->
                finding.apply(
                        "missing-kind", "Install the CRD, or use a version that is served; it then starts by itself.");
            case STORE ->
                finding.apply(
                        "stale-watch",
                        "Mend the store: look at its disk's free space, its permissions, or its database.");
            case HANDLER ->
                finding.apply(
                        "stale-watch", "Mend the handler, which holds up its watch; its failures are in the log.");
            case SERVER ->
                finding.apply(
                        "stale-watch", "Check the API server and what lies between; the informer retries by itself.");
        };
    }
}
