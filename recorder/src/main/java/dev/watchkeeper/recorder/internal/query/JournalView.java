package dev.watchkeeper.recorder.internal.query;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Facts;
import dev.watchkeeper.recorder.internal.journal.Journal;
import dev.watchkeeper.recorder.internal.journal.JournalIndex;
import dev.watchkeeper.recorder.internal.journal.KindNames;
import dev.watchkeeper.recorder.internal.journal.Ref;
import dev.watchkeeper.recorder.internal.journal.Sql;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A journal as a reader finds it at one moment, whether its index is current, behind or absent. */
public final class JournalView {
    final SqlStore store;
    final Journal.Head head;
    final boolean indexed;

    /** The records after this one are not in the index. */
    final long indexedId;

    /** Hears how far a scan has come, as the ids that are done and all of them. */
    BiConsumer<Long, Long> progress = (done, all) -> {};

    /** How far retention has come, if it has overtaken a scan. */
    Journal.@Nullable Head overtakenBy;

    private @Nullable Map<Ref, List<JournalIndex.Relation>> recentRelations;

    public JournalView(SqlStore store) throws IOException {
        this.store = store;
        indexed = JournalIndex.exists(store, "watchkeeper_index_head");
        indexedId = indexed ? store.transaction(JournalIndex::indexedId) : 0;
        try {
            head = store.transaction(Journal::head);
        } catch (IOException e) {
            throw String.valueOf(e.getMessage()).contains("watchkeeper_")
                    ? new IOException("that state holds no journal; `watchkeeper record` makes one", e)
                    : e;
        }
    }

    <R> List<R> query(String text, Sql.Row<R> reader, Object... parameters) throws IOException {
        return store.transaction(sql -> Sql.query(sql, text, reader, parameters));
    }

    /** Nothing, if there is no index. */
    <R> List<R> fromIndex(String text, Sql.Row<R> reader, Object... parameters) throws IOException {
        return indexed ? query(text, reader, parameters) : List.of();
    }

    /** The records after one id and up to another, a page at a time. {@code condition} is ours, never a user's text. */
    void scan(String table, long afterId, long upTo, String condition, List<Object> parameters, History.Reader reader)
            throws IOException {
        for (long after = afterId; after < upTo; ) {
            long from = after;
            List<Entry> page = store.transaction(
                    sql -> Journal.page(sql, table, from, " AND id <= " + upTo + condition, parameters));
            Journal.Head now = table.equals("watchkeeper_journal") ? store.transaction(Journal::head) : head;
            if (now.prunedId() > Math.max(from, head.prunedId())
                    && (page.isEmpty() || page.get(0).id() > from + 1)) {
                overtakenBy = now;
            }
            for (Entry entry : page) {
                reader.accept(entry);
            }
            progress.accept(from - afterId, upTo - afterId);
            after = page.isEmpty() ? upTo : page.get(page.size() - 1).id();
        }
    }

    void scanUnindexed(History.Reader reader) throws IOException {
        scan("watchkeeper_journal", indexedId, head.lastId(), "", List.of(), reader);
    }

    private Map<Ref, List<JournalIndex.Relation>> recentRelations() throws IOException {
        if (recentRelations == null) {
            Map<Ref, List<JournalIndex.Relation>> found = new HashMap<>();
            History.Reader note =
                    entry -> JournalIndex.relations(entry, Facts.of(entry)).forEach(relation -> {
                        List<JournalIndex.Relation> own =
                                found.computeIfAbsent(relation.object(), unused -> new ArrayList<>(1));
                        own.removeIf(old -> old.owner().equals(relation.owner()));
                        own.add(relation);
                    });
            scan("watchkeeper_baseline", 0, indexed ? 0 : head.lastId(), "", List.of(), note);
            scanUnindexed(note);
            recentRelations = found;
        }
        return recentRelations;
    }

    /** What was last known of an object. */
    Optional<JournalIndex.Relation> relationOf(Ref object) throws IOException {
        List<JournalIndex.Relation> found = new ArrayList<>(fromIndex(
                "SELECT owner, node, labels FROM watchkeeper_relations WHERE subject = ? ORDER BY last_id",
                row -> new JournalIndex.Relation(
                        object,
                        row.getString(1),
                        row.getString(2),
                        Facts.labels(Json.tree(row.getString(3).getBytes(UTF_8)))),
                object.toString()));
        found.addAll(recentRelations().getOrDefault(object, List.of()));
        return found.stream().reduce((earlier, later) -> later);
    }

    /** The last owner of each of some objects, and of those in turn. */
    Map<Ref, Ref> owners(Collection<Ref> objects) throws IOException {
        Map<Ref, Ref> owners = new HashMap<>();
        Set<Ref> asked = new HashSet<>(objects);
        for (List<Ref> open = List.copyOf(asked);
                !open.isEmpty();
                open = open.stream()
                        .map(owners::get)
                        .filter(owner -> owner != null && asked.add(owner))
                        .toList()) {
            for (int first = 0; first < open.size(); first += 500) {
                Object[] subjects = open.subList(first, Math.min(open.size(), first + 500)).stream()
                        .map(Ref::toString)
                        .toArray();
                fromIndex(
                        "SELECT subject, owner FROM watchkeeper_relations WHERE subject IN (?"
                                + ",?".repeat(subjects.length - 1) + ") AND length(owner) > 0 ORDER BY last_id",
                        row -> {
                            Ref child = Ref.parse(row.getString(1));
                            owners.put(child, child.ownerNamed(row.getString(2)));
                            return true;
                        },
                        subjects);
            }
            for (Ref child : open) {
                recentRelations().getOrDefault(child, List.of()).stream()
                        .filter(each -> !each.owner().isEmpty())
                        .forEach(each -> owners.put(child, child.ownerNamed(each.owner())));
            }
        }
        return owners;
    }

    /** Whatever an object has ever owned, at any depth. A root without a namespace stands for that name in any. */
    Set<Ref> descendants(Ref root) throws IOException {
        Map<String, List<Ref>> recent = recentRelations().values().stream()
                .flatMap(List::stream)
                .collect(Collectors.groupingBy(
                        JournalIndex.Relation::owner,
                        Collectors.mapping(JournalIndex.Relation::object, Collectors.toList())));
        Set<Ref> found = new HashSet<>();
        return store.transaction(sql -> {
            for (Deque<Ref> open = new ArrayDeque<>(List.of(root)); !open.isEmpty(); ) {
                Ref owner = open.remove();
                List<Ref> children = new ArrayList<>(recent.getOrDefault(owner.asOwner(), List.of()));
                if (indexed) {
                    children.addAll(Sql.query(
                            sql,
                            "SELECT subject FROM watchkeeper_relations WHERE owner = ?",
                            row -> Ref.parse(row.getString(1)),
                            owner.asOwner()));
                }
                children.stream()
                        .filter(child -> (owner.namespace().isEmpty()
                                        || owner.namespace().equals(child.namespace()))
                                && found.add(child))
                        .forEach(open::add);
            }
            return found;
        });
    }

    /**
     * The kinds that a typed name stands for, as {@code apiVersion} and {@code kind}; empty if the journal knows none.
     */
    private Set<List<String>> resolve(String typed) throws IOException {
        String lower = typed.toLowerCase(Locale.ROOT);
        Sql.Row<List<String>> columns = row -> List.of(row.getString(2), row.getString(3), row.getString(1));
        List<List<String>> names =
                new ArrayList<>(query("SELECT typed, api_version, kind FROM watchkeeper_kinds", columns));
        names.addAll(fromIndex("SELECT name, api_version, kind FROM watchkeeper_names", columns));
        return names.stream()
                .filter(each ->
                        each.get(2).equals(lower) || KindNames.matches(typed, each.get(0), each.get(1), each.get(2)))
                .map(each -> each.subList(0, 2))
                .collect(Collectors.toSet());
    }

    /** A journal without the server's names may still hold Events about the object, or it may be a built-in kind. */
    Set<List<String>> resolve(String resource, String name) throws IOException {
        Set<List<String>> found = new HashSet<>(resolve(resource));
        if (found.isEmpty() && !name.isEmpty()) {
            query(
                            "SELECT DISTINCT subject_api_version, subject_kind FROM watchkeeper_journal WHERE subject_name = ?",
                            row -> List.of(row.getString(1), row.getString(2)),
                            name)
                    .stream()
                    .filter(kind -> KindNames.matches(resource, kind.get(0), kind.get(1)))
                    .forEach(found::add);
            Stream.of("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")
                    .filter(kind -> KindNames.matches(resource, "apps/v1", kind))
                    .forEach(kind -> found.add(List.of("apps/v1", kind)));
        }
        return found;
    }

    /** Each kind that was ever recorded, as {@code apiVersion} and {@code kind}. */
    List<List<String>> recorded() throws IOException {
        return query(
                "SELECT DISTINCT api_version, kind FROM watchkeeper_kinds ORDER BY kind",
                row -> List.of(row.getString(1), row.getString(2)));
    }
}
