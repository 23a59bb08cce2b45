# Four threads, each of which builds and drops indexes of words.
use strict;
use warnings;
use threads;

sub index_words {
    my $total = 0;
    for my $round (1 .. 12) {
        my %lines_of;
        for my $line (1 .. 10000) {
            push @{ $lines_of{$_} }, "line $line" for split ' ', "w$line r$round x@{[$line % 97]} y@{[$line * 7]}";
        }
        $total += keys %lines_of;
    }
    return $total;
}

print $_->join, "\n" for map { threads->create(\&index_words) } 1 .. 4;
