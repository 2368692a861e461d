package dev.watchkeeper.transport.internal.http;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class CipherSuitesTest {
    private final String[] enabled = {"TLS_AES_256_GCM_SHA384", "TLS_AES_128_GCM_SHA256", "TLS_CHACHA20_POLY1305_SHA256"
    };

    @Test
    void chaChaComesFirstOnlyWithoutTheOptimisingCompiler() {
        assertThat(CipherSuites.ordered(enabled, "mixed mode, sharing")).containsExactly(enabled);
        assertThat(CipherSuites.ordered(enabled, "mixed mode, emulated-client, sharing"))
                .containsExactly(enabled[2], enabled[0], enabled[1]);
    }
}
