// greedy MODEL PROMPT COUNT: continues a text with llama.cpp, always with the likeliest token.
// Each line has a token, the runner-up, and how far the second's logit is behind.

#include <llama.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int, char **arguments) {
    llama_backend_init();
    struct llama_model_params everything = llama_model_default_params();
    everything.n_gpu_layers = 999;
    struct llama_model *model = llama_model_load_from_file(arguments[1], everything);
    if (!model) return EXIT_FAILURE;
    const struct llama_vocab *vocabulary = llama_model_get_vocab(model);
    struct llama_context_params settings = llama_context_default_params();
    // Its threads spin, which is very slow when there are more of them than free cores.
    settings.n_threads = settings.n_threads_batch = 1;
    struct llama_context *context = llama_init_from_model(model, settings);
    struct llama_batch_ext *batch = llama_batch_ext_init(context);

    llama_token tokens[256];
    int count = llama_tokenize(vocabulary, arguments[2], strlen(arguments[2]), tokens, 256, true, true);
    for (llama_pos position = 0, left = atoi(arguments[3]); left > 0; left--, count = 1) {
        llama_batch_ext_clear(batch);
        for (int i = 0; i < count; i++, position++) {
            llama_batch_ext_set_pos(batch, llama_batch_ext_add_token(batch, 0, tokens[i]), &position);
        }
        llama_batch_ext_set_output_logits(batch, count - 1, true);
        if (llama_process(context, LLAMA_PROCESS_TYPE_DECODE, batch) != 0) return EXIT_FAILURE;

        const float *logits = llama_get_logits_ith(context, -1);
        llama_token best = logits[1] > logits[0], second = !best;
        for (llama_token token = 2; token < llama_vocab_n_tokens(vocabulary); token++) {
            if (logits[token] > logits[best]) second = best, best = token;
            else if (logits[token] > logits[second]) second = token;
        }
        printf("%d %d %f\n", best, second, logits[best] - logits[second]);
        tokens[0] = best;
    }
    llama_batch_ext_free(batch);
    llama_free(context);
    llama_model_free(model);
}
