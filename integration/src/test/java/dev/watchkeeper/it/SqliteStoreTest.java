package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SqliteStoreTest extends StoreContract {
    @TempDir
    Path directory;

    @Override
    String newLocation() {
        return directory.resolve("odd name?#%20").toString();
    }

    @Override
    AutoCloseable breakWrites(SqlStore store) throws IOException {
        store.transaction(sql -> execute(sql, "PRAGMA max_page_count = 1"));
        return () -> store.transaction(sql -> execute(sql, "PRAGMA max_page_count = 1000000"));
    }

    @Test
    void filesArePrivate() throws Exception {
        try (SqlStore unused = Stores.open(location);
                Stream<Path> files = Files.walk(Path.of(location))) {
            assertThat(files.toList())
                    .hasSizeGreaterThan(3)
                    .allSatisfy(file -> assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
                            .endsWith("------"));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 5000})
    void aDamagedFileIsReportedAndKept(int size) throws Exception {
        life(maps(), "Synced");
        Path file = Files.writeString(Path.of(location, "state.db"), "x".repeat(size));
        assertThatThrownBy(() -> Stores.open(location))
                .isInstanceOf(StateException.class)
                .hasMessageContaining("damaged");
        assertThat(file).hasContent("x".repeat(size));
    }
}
