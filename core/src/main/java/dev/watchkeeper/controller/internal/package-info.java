/**
 * {@code Sources} turn changes into keys, the {@code Loop}'s workers take keys, and a {@code Pass} handles one key
 * once. Not offered to users.
 */
@NullMarked
package dev.watchkeeper.controller.internal;

import org.jspecify.annotations.NullMarked;
