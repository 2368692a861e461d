package com.example.widget;

import org.junit.jupiter.api.Test;

class ADDEDConversionTest {
    @Test
    void generatedObjectsAreValidInBothVersionsAndLoseNothing() throws Exception {
        try (var hooks = new WebhookCluster()) {
            hooks.cluster().assertRoundTrips(CLASS.class, ADDED.class);
        }
    }
}
