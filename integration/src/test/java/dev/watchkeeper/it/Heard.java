package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Handler;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;

/** A handler that notes what it hears, as short lines. */
final class Heard<T extends HasMetadata> implements Handler<T> {
    final List<Change<T>> changes = new CopyOnWriteArrayList<>();

    @Override
    public void handle(Change<T> change) {
        changes.add(change);
    }

    List<String> lines() {
        return changes.stream().map(Heard::line).toList();
    }

    /** Waits for exactly these lines, and forgets them. */
    void expect(String... lines) {
        await().until(this::lines, heard -> heard.size() >= lines.length);
        assertThat(lines().subList(0, lines.length)).containsExactly(lines);
        IntStream.range(0, lines.length).forEach(unused -> changes.remove(0));
    }

    private static String line(Change<?> change) {
        boolean inferred = (change instanceof Change.Added<?> added && added.inferred())
                || (change instanceof Change.Updated<?> updated && updated.inferred())
                || (change instanceof Change.Deleted<?> deleted && deleted.inferred());
        String type = change instanceof Change.Deleted<?> deleted && deleted.cause() != Change.Cause.DELETED
                ? deleted.cause().name()
                : change.getClass().getSimpleName();
        return type
                + (change instanceof Change.OfObject<?> about
                        ? " " + about.object().name()
                        : "")
                + (inferred ? "?" : "");
    }
}
