"""deepnet: feed-forward nets, RBMs, DBMs and DBNs described in protobuf text files."""
