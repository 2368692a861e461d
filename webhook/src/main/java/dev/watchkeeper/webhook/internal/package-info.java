/** What a running operator and the commands must agree on about a CRD's conversion. Pure. */
@NullMarked
package dev.watchkeeper.webhook.internal;

import org.jspecify.annotations.NullMarked;
