package dev.watchkeeper.store.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.informer.internal.storage.Provenance;
import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.query.History;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Each fixture is a state directory with checkpoint entries of one format: a recorder's journal and checkpoint, after
 * six ConfigMaps were created and one of them changed and one deleted. Only the records of format 2 have a {@code key}.
 * Never regenerate one; add another for a new format.
 */
class StoredFormatsTest {
    @ParameterizedTest
    @CsvSource({
        "1, a84df7ea-75ca-4236-b37e-ce5c85af54c7, whole, ''",
        "2, 39d41861-64f6-41dd-ba5d-3080adc41203, whole+managedFields, 906d900fa16ca46b3311e273c5cb59"
    })
    void everyLaterVersionOpensIt(int format, String cluster, String content, String firstKey, @TempDir Path directory)
            throws IOException {
        try (InputStream in =
                new GZIPInputStream(getClass().getResourceAsStream("/format-" + format + "/state.db.gz"))) {
            Files.copy(in, directory.resolve("state.db"));
        }
        Kind<ConfigMap> kind = Kind.of(ConfigMap.class);
        try (SqlStore store = Stores.sqlite(directory);
                var codec = new Codec<>(JsonCodec.standard(), kind, false, null, (object, message) -> {});
                var file = new CheckpointFile<>(
                        store.open("subscriber/record/ConfigMap", false), "fixture", codec, kind, false)) {
            var contents = file.load(
                    new Provenance(
                            cluster,
                            "",
                            "kind=v1/ConfigMap namespaces=default labels=fixture=yes fields= content=" + content),
                    false);
            assertThat(contents.objects())
                    .extracting(object ->
                            object.name() + "=" + object.decode().getData().get("value"))
                    .containsExactlyInAnyOrder("m1=changed", "m3=3", "m4=4", "m5=5", "m6=6");
            assertThat(contents.objects())
                    .anyMatch(object -> object.stored().dictionary().bytes().length > 0);
            assertThat(contents.positions().get("default").version()).isNotEmpty();
            List<Entry> records = new ArrayList<>();
            new History(store, new History.Query("", "", "", Set.of(), null, null)).read(records::add);
            assertThat(records)
                    .extracting(entry -> entry.id() + " " + entry.type() + " " + entry.name())
                    .hasSize(8)
                    .endsWith("7 UPDATED m1", "8 DELETED m2");
            assertThat(Json.tree(records.get(0).body()).path("key").asString(""))
                    .isEqualTo(firstKey);
        }
    }
}
